"""Usage: ask_master.py MINION_CONFIG REQUESTS. Sends a JSON list of requests through Salt's own channel."""

import hashlib
import json
import sys

import salt.channel.client
import salt.config

opts = salt.config.minion_config(sys.argv[1])
opts["master_ip"] = opts["master"]
opts["master_uri"] = "tcp://{master}:{master_port}".format(**opts)


def summarise(data):
    return {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}


with salt.channel.client.ReqChannel.factory(opts) as channel:
    replies = [channel.send(request) for request in json.loads(sys.argv[2])]
print(json.dumps({"replies": replies}, default=summarise))
