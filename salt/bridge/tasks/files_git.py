"""Looks behind gitfs, which takes a remote that it cannot read for an empty one."""

import contextlib
import glob
import os
import time

import salt.exceptions
import salt.utils.gitfs
import salt.utils.url

ABANDONED_AFTER_SECONDS = 60
EMPTY_MARKER = "brine-fetched-empty"


class RemoteError(Exception):
    def __init__(self, remote, problem):
        super().__init__(f"the gitfs remote {salt.utils.url.redact_http_basic_auth(remote.id)} {problem}")


def _has_refs(folder):
    packed = os.path.isfile(os.path.join(folder, "packed-refs"))
    return packed or any(names for _, _, names in os.walk(os.path.join(folder, "refs")))


def _is_known_empty(remote):
    return os.path.exists(os.path.join(remote.gitdir, EMPTY_MARKER))


def _is_reached(remote):
    """For a remote that has no refs here. A failure is False or raises, and Salt's own update has logged its cause."""
    try:
        if remote.provider != "gitcli":
            return remote.fetch() is not False
        # Its fetch is shallow, and such a fetch fails when there is no commit.
        listed = remote._run_git(["ls-remote", "origin"])
        return listed.returncode == 0 and not listed.stdout
    except Exception:
        return False


def _can_read(remote, environment):
    tree = remote.get_tree(environment)
    # The gitcli provider gives a name, without having read anything.
    if isinstance(tree, str):
        return remote._run_git(["ls-tree", "-r", "-d", tree]).returncode == 0
    return tree is not None


def _remove_if_abandoned(path):
    with contextlib.suppress(FileNotFoundError):
        if time.time() - os.path.getmtime(path) > ABANDONED_AFTER_SECONDS:
            os.remove(path)


class Remotes:
    def __init__(self, function):
        """`function` is any of the loaded backend's. Its module has the one instance that this process uses."""
        self._gitfs = function.loader.run(function.func.__globals__["_gitfs"])
        self.remotes = self._gitfs.remotes
        self._cache_made_at = self._cache_time()

    def _cache_time(self):
        with contextlib.suppress(FileNotFoundError):
            return os.stat(os.path.join(self._gitfs.cache_root, "cache_version")).st_mtime_ns
        return None

    def were_cleared(self):
        """After `fileserver.clear_cache`, the repositories that this process has open are gone."""
        return self._cache_time() != self._cache_made_at or not all(os.path.isdir(each.gitdir) for each in self.remotes)

    @staticmethod
    def forget():
        salt.utils.gitfs.GitFS.instance_map.clear()

    def check_fetched(self):
        for remote in self.remotes:
            if not _has_refs(remote.gitdir) and not _is_known_empty(remote):
                raise RemoteError(remote, "has not been fetched yet")

    def are_all_empty(self):
        return all(map(_is_known_empty, self.remotes))

    def mark_empty_ones(self):
        """A remote with no commit leaves the same cache as one that cannot be reached, so only a fetch tells which."""
        for remote in self.remotes:
            marker = os.path.join(remote.gitdir, EMPTY_MARKER)
            if not _has_refs(remote.gitdir) and not _is_known_empty(remote) and _is_reached(remote):
                open(marker, "w").close()
            if _has_refs(remote.gitdir) and _is_known_empty(remote):
                os.remove(marker)
                with contextlib.suppress(FileNotFoundError):
                    os.remove(self._gitfs.env_cache)

    def check_readable(self, environment):
        for remote in self.remotes:
            has_own_ref = remote.ref(environment) == (remote.base if environment == "base" else environment)
            if has_own_ref and remote.env_is_exposed(environment) and not _can_read(remote, environment):
                if environment in remote.envs():
                    raise RemoteError(remote, f"is damaged: the files of {environment} cannot be read")

    def clear_stale_locks(self):
        """Salt takes over a lock whose process has ended, but not one without a process id, nor git's own."""
        for remote in self.remotes:
            lock = remote._get_lock_file("update")
            with contextlib.suppress(FileNotFoundError):
                if os.path.getsize(lock) == 0:
                    _remove_if_abandoned(lock)
            folder = glob.escape(remote.gitdir)
            left = glob.glob(f"{folder}/*.lock") + glob.glob(f"{folder}/refs/**/*.lock", recursive=True)
            if left:
                with contextlib.suppress(salt.exceptions.GitLockError), remote.gen_lock(lock_type="update"):
                    for path in left:
                        _remove_if_abandoned(path)
