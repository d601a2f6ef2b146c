"""Loads the site's config, and then carries out one task after another."""

import importlib
import logging
import multiprocessing
import os
import sys

import salt.config
import salt.payload

from . import logs
from .channel import Packed

log = logging.getLogger("brine.bridge")

ERROR_LENGTH_MAX = 8000


def load_config(role, file, overrides):
    # These would win over the folder that Brine was given.
    for name in ("SALT_CONFIG_DIR", "SALT_MASTER_CONFIG", "SALT_MINION_CONFIG"):
        os.environ.pop(name, None)
    # Salt notes this as `__cli`, which templates read.
    sys.argv[0] = f"salt-{role}"
    try:
        if role == "master":
            opts = salt.config.master_config(file, exit_on_config_errors=True)
        else:
            opts = salt.config.minion_config(file, ignore_config_errors=False)
    except SystemExit:
        sys.exit(f"Salt could not load {file}, and has logged why")
    opts["conf_file"] = file
    opts["config_dir"] = os.path.dirname(file)
    # Brine writes the cache, so what a worker remembered of it would go stale.
    opts["memcache_expire_seconds"] = 0
    opts.update(overrides)
    return opts


def perform(opts, name, args, bytes_max):
    module, _, function = name.partition(".")
    task = getattr(importlib.import_module(f"{__package__}.tasks.{module}"), function)
    result = task(opts, **salt.payload.loads(args))
    packed = result if isinstance(result, Packed) else salt.payload.dumps(result)
    if len(packed) >= bytes_max:
        raise ValueError(f"the result of {name} has {len(packed)} bytes, and the limit is {bytes_max}")
    return packed


def serve(channel, brief):
    logs.send_to_brine(brief["verbose"])
    # Salt's own commands do this, since Python 3.14 no longer forks by default.
    multiprocessing.set_start_method("fork", force=True)
    opts = load_config(brief["role"], brief["file"], brief.get("overrides") or {})
    for name, args in iter(channel.receive, None):
        try:
            reply = False, perform(opts, name, args, brief["bytes_max"])
        except (Exception, SystemExit) as error:
            log.info("%s raised", name, exc_info=True)
            text = str(error)[:ERROR_LENGTH_MAX].encode(errors="replace").decode()
            reply = True, salt.payload.dumps([type(error).__name__, text])
        channel.send(*reply)
    # Threads that a task has left behind must not keep the process.
    os._exit(0)
