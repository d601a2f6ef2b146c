"""Answers each line of [name, *args] with what stock Salt makes of it."""
import importlib
import json
import logging
import sys

import salt.loader
import salt.output
import salt.payload
import salt.utils.args

MODULES = {"json": "json_out", "yaml": "yaml_out", "pprint": "pprint_out"}
DEFAULTS = {"state_verbose": True, "state_output": "full", "state_output_profile": True}


class Outputters:
    """Stands in for Salt's loader, which takes far longer than any outputter."""

    def __init__(self, opts):
        self.opts = opts

    def __contains__(self, name):
        return importlib.util.find_spec("salt.output." + MODULES.get(name, name)) is not None

    def __getitem__(self, name):
        module = importlib.import_module("salt.output." + MODULES.get(name, name))
        module.__opts__ = self.opts
        return module.output


def printed(packed, out, opts, failed):
    return salt.output.out_format(load(packed), out, {**DEFAULTS, **opts}, _retcode=int(failed))


def arguments(words):
    return {"hex": salt.payload.dumps(salt.utils.args.parse_input(words)).hex()}


def load(packed):
    return salt.payload.loads(bytes.fromhex(packed["hex"]))


salt.loader.outputters = Outputters
logging.disable(logging.CRITICAL)
for line in sys.stdin:
    name, *args = json.loads(line)
    print(json.dumps({"value": globals()[name](*args)}), flush=True)
