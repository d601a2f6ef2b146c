"""Answers each line of [name, *args] with what stock Salt makes of it."""
import json
import sys

import salt.output.json_out
import salt.output.nested
import salt.payload
import salt.utils.args


def nested(packed, color, failed):
    salt.output.nested.__opts__ = {"color": color}
    return salt.output.nested.output(load(packed), _retcode=int(failed)).rstrip()


def as_json(packed, indent):
    salt.output.json_out.__opts__ = {"output_indent": indent}
    return salt.output.json_out.output(load(packed))


def arguments(words):
    return {"hex": salt.payload.dumps(salt.utils.args.parse_input(words)).hex()}


def load(packed):
    return salt.payload.loads(bytes.fromhex(packed["hex"]))


for line in sys.stdin:
    name, *args = json.loads(line)
    print(json.dumps({"value": globals()[name](*args)}), flush=True)
