"""Loads the site's config, and then carries out one task after another."""

import importlib
import json
import logging
import multiprocessing
import os

import salt.payload

from . import config, logs
from .channel import Packed

log = logging.getLogger("brine.bridge")

ERROR_LENGTH_MAX = 8000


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
    _, texts = channel.receive() or os._exit(0)
    opts = config.load(brief["role"], brief["file"], json.loads(texts), brief.get("overrides") or {})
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
