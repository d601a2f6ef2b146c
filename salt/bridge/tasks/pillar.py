"""
One minion's pillar, or the parts of it that Brine leaves to Salt. Each goes through Salt's own `compile_pillar`, on
loaders that are made for this minion alone. See src/content/pillar/request.ts for the arguments that all take.
"""

import copy
import functools
import operator

import salt.daemons.masterapi
import salt.pillar

from . import _pillar_git, _warm_loaders
from ._pillar_log import without_excerpts

_pillar_git.install()
_warm_loaders.install()

SCALARS = (str, bool, float, type(None))
INTEGERS = range(-(2**63), 2**64)


class _NamesOnDemand(dict):
    def __init__(self, client, environments):
        self._client, self._environments = client, environments

    def __missing__(self, saltenv):
        if saltenv not in self._environments:
            raise KeyError(saltenv)
        return self.setdefault(saltenv, self._client.list_states(saltenv))


class _Compiler(salt.pillar.Pillar):
    def _Pillar__gather_avail(self):
        """Salt would list every file of every environment, even where Brine has rendered them."""
        return _NamesOnDemand(self.client, self._get_envs())


def _compiler(opts, minion_id, grains, saltenv, pillarenv, override=None, extra=None, ext=None, **settings):
    # Salt writes the minion's grains and pillarenv into the options that it is given, and 3008's `config.get` hands
    # their very lists and dicts to templates.
    own = {name: copy.deepcopy(value) if isinstance(value, (dict, list)) else value for name, value in opts.items()}
    own.update(ext_pillar=own.get("ext_pillar") or [], **settings)
    grains["id"] = minion_id
    choices = {"pillar_override": override, "pillarenv": pillarenv, "extra_minion_data": extra, "ext": ext}
    compiler = _Compiler(own, grains, minion_id, saltenv, **choices)
    # A stock master would not have started. Without this, the pillar would lack git's part in silence.
    needs_git = any(isinstance(source, dict) and "git" in source for source in own["ext_pillar"])
    if needs_git and opts.get("git_pillar_verify_config", True) and "git" not in compiler.ext_pillars:
        raise RuntimeError("git_pillar cannot be loaded; check git_pillar_provider")
    return compiler


@without_excerpts()
def whole(opts, **request):
    return _compiler(opts, **request).compile_pillar()


@without_excerpts()
def finish(opts, files, with_external, **request):
    """What follows the files that Brine has rendered: external sources, `pillar_opts` and `decrypt_pillar`."""
    pillar = files["pillar"]
    for (*parents, key), first in files["aliases"]:
        functools.reduce(operator.getitem, parents, pillar)[key] = functools.reduce(operator.getitem, first, pillar)

    # If the external sources came first, they are in `files` already.
    order = {} if with_external else {"ext_pillar_first": False}
    compiler = _compiler(opts, **request, **order)
    compiler.get_top = lambda: ({}, files["top_errors"])
    compiler.render_pillar = lambda matches, errors=None: (pillar, (errors or []) + files["errors"])
    if not with_external:
        compiler.ext_pillar = lambda pillar, errors=None: (pillar, errors)
    return compiler.compile_pillar()


def _is_plain(value, seen):
    """Whether it is the same after a trip through msgpack, in which each mapping must stand only once."""
    if isinstance(value, dict):
        is_new = id(value) not in seen
        seen.add(id(value))
        return is_new and all(_is_plain(part, seen) for item in value.items() for part in item)
    if isinstance(value, list):
        return all(_is_plain(item, seen) for item in value)
    return isinstance(value, SCALARS) or (isinstance(value, int) and value in INTEGERS)


class _ExternalIsDone(Exception):
    pass


@without_excerpts()
def external(opts, **request):
    """With `ext_pillar_first`: the external sources alone, or else the whole pillar if Brine could not take them over."""
    compiler = _compiler(opts, **request)
    read_top, read_external = compiler.get_top, compiler.ext_pillar
    top, top_errors = {}, []

    def stop_if_plain(override):
        before = repr(override)
        pillar, errors = read_external(override)
        if repr(override) == before and _is_plain(pillar, set()):
            raise _ExternalIsDone({"pillar": pillar, "errors": errors})
        late_top, late_errors = read_top()
        top.update(late_top)
        top_errors.extend(late_errors)
        return pillar, errors

    compiler.get_top = lambda: (top, top_errors)
    compiler.ext_pillar = stop_if_plain
    try:
        return {"whole": compiler.compile_pillar()}
    except _ExternalIsDone as done:
        return done.args[0]


def fetch(opts):
    """Updates the copies of git_pillar's remotes."""
    for remotes in salt.daemons.masterapi.init_git_pillar(opts):
        remotes.fetch_remotes()
