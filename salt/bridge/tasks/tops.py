"""`master_tops`."""

import salt.loader
import salt.utils.dictupdate

_loaded = []


def assigned(opts, minion_id, minion_opts):
    """Salt logs a module's failure and sends the rest. Here it raises, since the minion would skip states in silence."""
    if not _loaded:
        _loaded.append(salt.loader.tops(opts))
    (modules,) = _loaded
    # The minion sends its own config, and could name another in it.
    minion_opts["id"] = minion_id
    grains = minion_opts.get("grains")
    if isinstance(grains, dict):
        grains["id"] = minion_id
    else:
        grains = {}
    states = {}
    for name in modules:
        if name in opts["master_tops"]:
            states = salt.utils.dictupdate.merge(states, modules[name](opts=minion_opts, grains=grains), merge_lists=True)
    return states
