"""Hands events, jobs and returns to Salt's returners. Each task says how far it got; see returners/courier.ts."""

import collections
import logging
import sys
import time

import salt.minion
import salt.payload
import salt.utils.jid
import salt.utils.stringutils

# Far below the time limit of a task, however slow the backend.
SLICE_SECONDS = 1
KNOWN_JOBS_MAX = 1000
CAUSE_LENGTH_MAX = 500

_minion = None
_known_jobs = collections.OrderedDict()


class Missing(Exception):
    """A returner may yet be installed or synced, so this is a failure like any other."""


def _returners(opts):
    global _minion
    if _minion is None:
        _minion = salt.minion.MasterMinion({**opts, "file_client": "local"}, states=False, rend=False)
    return _minion.returners


def _need(opts, returner, function):
    returners, name = _returners(opts), f"{returner}.{function}"
    if name not in returners:
        reason = returners.missing_fun_string(name)
        returners.clear()
        raise Missing(reason)
    return returners[name]


class _Swallowed(logging.Handler):
    """Some of Salt's own returners, such as pgjsonb, only log that their backend is down. This raises what they caught."""

    LOGGER = "salt.loaded.int"

    def __init__(self):
        super().__init__(logging.ERROR)
        self.error = None

    def emit(self, record):
        if ".returner" in record.name:
            self.error = sys.exc_info()[1] or self.error

    def __enter__(self):
        logging.getLogger(self.LOGGER).addHandler(self)

    def __exit__(self, kind, *_):
        logging.getLogger(self.LOGGER).removeHandler(self)
        if kind is None and self.error is not None:
            raise self.error


class _Unreadable(Exception):
    """Salt cannot unpack the item, so no returner will ever see it."""


def _unpack(item):
    try:
        return salt.payload.loads(salt.utils.stringutils.to_bytes(item))
    except Exception as error:
        raise _Unreadable(f"{type(error).__name__}: {error}") from None


def _deliver(items, send, size=1, growth=1):
    """
    Calls `send` with `size` items at a time, until all are done, one fails or the slice is over. `send` says whether
    it wrote them.
    """
    receipt = {"done": 0, "written": 0, "refused": [], "failure": None, "unreached": False}
    deadline = time.monotonic() + SLICE_SECONDS
    while receipt["done"] < len(items) and (receipt["done"] == 0 or time.monotonic() < deadline):
        batch = items[receipt["done"] : receipt["done"] + size]
        try:
            with _Swallowed():
                wrote = send([_unpack(item) for item in batch])
            receipt["written"] += len(batch) if wrote else 0
        except Exception as error:
            unreached = isinstance(error, (ConnectionRefusedError, Missing))
            if len(batch) > 1 and not unreached:
                size = growth = 1
                continue
            if not isinstance(error, _Unreadable):
                cause = f"{type(error).__name__}: {error}"[:CAUSE_LENGTH_MAX]
                return {**receipt, "failure": cause, "unreached": unreached}
            receipt["refused"].append(str(error)[:CAUSE_LENGTH_MAX])
        receipt["done"] += len(batch)
        size *= growth
    return receipt


def events(opts, returner, items, least):
    """Batches grow while the backend keeps up, so that a backlog is soon gone."""
    store = _need(opts, returner, "event_return")

    def send(batch):
        store(batch)
        return True

    return _deliver(items, send, size=max(1, least), growth=2)


def _save_job(opts, returner, load, minions=None):
    """Does nothing for a job that the cache has, so it is safe to repeat. Says whether the job was new."""
    returners, jid = _returners(opts), load["jid"]
    if (returner, jid) in _known_jobs:
        return False
    # Within this, so that a save which only logged its failure is not remembered as done.
    with _Swallowed():
        is_new = not (f"{returner}.get_load" in returners and returners[f"{returner}.get_load"](jid))
        if is_new:
            if f"{returner}.prep_jid" in returners:
                returners[f"{returner}.prep_jid"](nocache=False, passed_jid=jid)
            _need(opts, returner, "save_load")(jid, load, minions)
    _known_jobs[returner, jid] = True
    if len(_known_jobs) > KNOWN_JOBS_MAX:
        _known_jobs.popitem(last=False)
    return is_new


def jobs(opts, returner, items):
    return _deliver(items, lambda batch: _save_job(opts, returner, **batch[0]))


def returns(opts, returner, items):
    store = _need(opts, returner, "returner")
    end_job = opts.get("job_cache_store_endtime") and _returners(opts).get(f"{returner}.update_endtime")

    def send(batch):
        (result,) = batch
        # A job that a minion began, or a master below, is known only from its returns.
        job = {"tgt": result["id"], "tgt_type": "glob", "arg": result.get("fun_args", []), **result}
        _save_job(opts, returner, job)
        store(result)
        if end_job:
            end_job(result["jid"], salt.utils.jid.jid_to_time(salt.utils.jid.gen_jid(opts)))
        return True

    return _deliver(items, send)


def clean(opts, returner):
    _need(opts, returner, "save_load")
    function = _returners(opts).get(f"{returner}.clean_old_jobs")
    if function:
        function()
