"""Answers each line of [name, *args] from a master's keys and cache. Its argument is that master's config file."""
import json
import logging
import sys

import salt.config
import salt.daemons.masterapi
import salt.payload
import salt.version

logging.disable()
master = salt.daemons.masterapi.RemoteFuncs(salt.config.master_config(sys.argv[1]))


def remember(id_, grains, pillar):
    if salt.version.__saltstack_version__.major >= 3008:
        master.cache.store("grains", id_, grains)
        master.cache.store("pillar", id_, pillar)
    else:
        master.cache.store(f"minions/{id_}", "data", {"grains": grains, "pillar": pillar})


def get(load):
    return {"hex": salt.payload.dumps(master._mine_get(load)).hex()}


for line in sys.stdin:
    name, *args = json.loads(line)
    print(json.dumps({"value": globals()[name](*args)}), flush=True)
