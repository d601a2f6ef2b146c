"""Renders the reaction files that Brine declines. Brine then acts on them as on its own."""

import functools

import salt.minion
import salt.template

_config = {}


@functools.lru_cache(maxsize=1)
def master_minion():
    return salt.minion.MasterMinion({**_config, "file_client": "local"})


def render(opts, file, tag, data):
    _config.update(opts)
    minion = master_minion()
    path = minion.functions["cp.cache_file"](file) if file.startswith("salt://") else file
    if not path:
        raise FileNotFoundError(f"no file server has {file}")
    rules = (opts["renderer"], opts["renderer_blacklist"], opts["renderer_whitelist"])
    return salt.template.compile_template(path, minion.rend, *rules, tag=tag, data=data)
