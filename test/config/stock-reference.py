"""Answers each line of [name, *args] with what stock Salt's loaders make of it."""
import contextlib
import json
import re
import sys

import salt.config
import salt.utils.yaml


def master(folder, names):
    return pick(salt.config.master_config(f"{folder}/master"), names)


def minion(folder, names):
    return pick(salt.config.minion_config(f"{folder}/minion"), names)


def syndic(folder, names):
    return pick(salt.config.syndic_config(f"{folder}/master", f"{folder}/minion"), names)


def defaults(role, names):
    return pick(getattr(salt.config, f"DEFAULT_{role.upper()}_OPTS").copy(), names)


def yaml(text):
    return salt.utils.yaml.safe_load(text)


def search(pattern, paths):
    return [path for path in paths if re.search(pattern, path)]


def pick(opts, names):
    return {name: opts[name] for name in names if name in opts}


for line in sys.stdin:
    name, *args = json.loads(line)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            value = globals()[name](*args)
        print(json.dumps({"value": value}), flush=True)
    except Exception as error:
        print(json.dumps({"error": repr(error)}), flush=True)
