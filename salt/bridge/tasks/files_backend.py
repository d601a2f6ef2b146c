"""
One of Salt's file backends, kept loaded. They often answer "nothing" when they are broken or have not fetched yet, and
a minion would then delete files, so that is raised as an error.
"""

import salt.fileserver

from . import files_git

DEFAULT_INTERVAL_SECONDS = 60

_loaded = {}


class BackendError(Exception):
    pass


class Backend:
    def __init__(self, opts, name):
        self.opts = opts
        self.name = name
        self.fileserver = salt.fileserver.Fileserver(opts)
        if not self.has("envs"):
            raise BackendError(f"Salt cannot load the backend {name}: it is unknown, or a library is missing")
        self.fileserver.init(back=[name])
        self.git = files_git.Remotes(self.fileserver.servers["gitfs.envs"]) if name == "gitfs" else None

    def has(self, function):
        return f"{self.name}.{function}" in self.fileserver.servers

    def call(self, function, *args):
        return self.fileserver.servers[f"{self.name}.{function}"](*args)

    def environments(self):
        if self.git:
            self.git.check_fetched()
        names = [str(name) for name in self.call("envs")]
        if not names and not (self.git and self.git.are_all_empty()):
            raise BackendError(f"{self.name} has no environment, so it is taken to be broken or not yet fetched")
        return names

    def sources_by_interval(self):
        """Without `update_intervals`, a backend has one interval and is updated whole."""
        if not self.has("update_intervals"):
            return {self.opts.get(f"{self.name}_update_interval") or DEFAULT_INTERVAL_SECONDS: None}
        sources = {}
        for source, seconds in self.call("update_intervals").items():
            sources.setdefault(seconds or DEFAULT_INTERVAL_SECONDS, []).append(source)
        return sources


def open_backend(opts, name):
    known = _loaded.get(name)
    if known and known.git and known.git.were_cleared():
        known.git.forget()
        del _loaded[name]
    if name not in _loaded:
        _loaded[name] = Backend(opts, name)
    return _loaded[name]
