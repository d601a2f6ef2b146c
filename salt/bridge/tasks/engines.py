import signal
import sys

import salt.loader


def _options(opts, name, place):
    engines = opts["engines"]
    entry = engines if isinstance(engines, dict) else engines[place]
    return {} if entry == name else dict(entry[name] or {})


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
