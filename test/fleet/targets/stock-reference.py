"""Answers each line of [name, ...arguments] with stock Salt's matchers, as a minion calls them."""
import json
import logging
import sys
import warnings

import salt.cache
import salt.config
import salt.loader
import salt.minion
import salt.payload
import salt.utils.minions
import salt.version

logging.disable(logging.CRITICAL)
warnings.simplefilter("ignore")
warnings.showwarning = lambda *args, **kwargs: None

BASE = dict(salt.config.DEFAULT_MINION_OPTS, id="none", grains={}, pillar={}, cachedir=sys.argv[1])
BASE["extension_modules"] = sys.argv[1]
MATCHERS = salt.loader.matchers(BASE)


def unpacked(value):
    return salt.payload.loads(bytes.fromhex(value["hex"]), encoding="utf-8")


def opts_of(minion):
    return dict(BASE, id=minion["id"], grains=unpacked(minion["grains"]), pillar=unpacked(minion["pillar"]))


def runs(job, opts):
    kind = job["tgt_type"]
    extra = {"delimiter": job.get("delimiter", ":")} if kind in ("grain", "grain_pcre", "pillar") else {}
    try:
        return bool(MATCHERS[f"{kind}_match.match"](job["tgt"], opts=opts, **extra))
    except Exception:
        return False


def match(jobs, minions):
    everyone = [opts_of(minion) for minion in minions]
    return [[runs(job, opts) for opts in everyone] for job in jobs]


def call(calls, minion):
    functions = salt.loader.minion_mods(opts_of(minion), whitelist=["match"])

    def one(fun, arg):
        args, kwargs = salt.minion.load_args_and_kwargs(functions[fun], arg, {"jid": "1"})
        return functions[fun](*args, **kwargs)

    return [one(**each) for each in calls]


def nodegroups(groups):
    return [" ".join(salt.utils.minions.nodegroup_comp(name, groups)) for name in groups]


def cache(cachedir, minion_id, grains):
    store = salt.cache.factory(dict(salt.config.DEFAULT_MASTER_OPTS, cachedir=cachedir, extension_modules=cachedir)).store
    if salt.version.__version_info__[0] >= 3008:
        store("grains", minion_id, grains)
    else:
        store(f"minions/{minion_id}", "data", {"grains": grains, "pillar": {}})


for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps({"value": globals()[name](*arguments)}), flush=True)
