import signal
import sys

import salt.loader


def _options(opts, name, place):
    engines = opts["engines"]
    if isinstance(engines, dict):
        return dict(engines[name] or {})
    entry = engines[place] if place < len(engines) else None
    if entry == name:
        return {}
    if isinstance(entry, dict) and name in entry:
        return dict(entry[name] or {})
    raise LookupError("the config's engines have changed; run brine restart")


def run(opts, name, place):
    """Runs for as long as the engine does."""
    options = _options(opts, name, place)
    start = f"{options.pop('engine_module', name)}.start"
    utils = salt.loader.utils(opts)
    functions = salt.loader.minion_mods(opts, utils=utils)
    engines = salt.loader.engines(opts, functions, salt.loader.runner(opts, utils=utils), utils)
    if start not in engines:
        raise LookupError(engines.missing_fun_string(start))
    # So that its `finally` blocks run, as they do under Salt's master.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    engines[start](**options)
