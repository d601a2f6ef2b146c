"""Answers each line of [config file, cmd, load] as stock Salt's file server does."""
import functools
import json
import sys

import salt.config
import salt.fileserver
import salt.payload


@functools.lru_cache
def server(config):
    return salt.fileserver.Fileserver(salt.config.master_config(config))


for line in sys.stdin:
    config, cmd, load = json.loads(line)
    reply = getattr(server(config), cmd[1:])(load)
    print(json.dumps({"value": salt.payload.loads(salt.payload.dumps(reply))}), flush=True)
