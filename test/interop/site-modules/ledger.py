"""A returner that writes each call to a file in the folder `ledger.folder`. Files there make it fail or stall."""

import json
import os
import time

import salt.utils.jid


class ProgrammingError(Exception):
    pass


def _path(name):
    return os.path.join(__opts__["ledger.folder"], name)


def _write(call, value):
    if os.path.exists(_path("down")):
        raise ConnectionRefusedError("the ledger is down")
    if os.path.exists(_path("tableless")):
        raise ProgrammingError("no such table")
    while os.path.exists(_path("stalled")):
        time.sleep(0.02)
    line = json.dumps({"call": call, "value": value})
    if "indigestible" in line:
        raise RuntimeError("cannot digest this")
    if "site/deadly" in line:
        os._exit(1)
    with open(_path("calls"), "a") as file:
        file.write(f"{line}\n")


def prep_jid(nocache=False, passed_jid=None):
    return passed_jid or salt.utils.jid.gen_jid(__opts__)


def save_load(jid, load, minions=None):
    _write("save_load", {**load, "jid": jid, "minions": minions})


def get_load(jid):
    if os.path.exists(_path("down")):
        raise ConnectionRefusedError("the ledger is down")
    with open(_path("calls")) as file:
        calls = [json.loads(line) for line in file if line.endswith("\n")]
    return next((each["value"] for each in calls if each["call"] == "save_load" and each["value"]["jid"] == jid), {})


def returner(result):
    _write("returner", result)


def event_return(events):
    _write("event_return", events)


def clean_old_jobs():
    open(_path("cleaned"), "w").close()
