"""Loads a config as Salt does, and prints as JSON what each of its sdb:// values came to. See src/config/sdb.ts."""
import json
import os
import sys

# A driver may print.
out = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

import salt.config
import salt.utils.sdb

answers = {}
look_up = salt.utils.sdb.sdb_get


def recording(uri, *args, **kwargs):
    """Salt's own walk is kept, since a profile may depend on a value that was looked up before it."""
    try:
        value = look_up(uri, *args, **kwargs)
    except Exception as error:
        answers[uri] = {"problem": f"its driver is missing or failed ({type(error).__name__}); try salt-run sdb.get"}
        return None
    answers[uri] = {"value": value}
    return value


def as_text(value):
    return value.decode() if isinstance(value, bytes) else str(value)


salt.utils.sdb.sdb_get = recording
role, path = sys.argv[1:]
getattr(salt.config, f"{role}_config")(path)
json.dump(answers, out, default=as_text, allow_nan=False)
out.flush()
