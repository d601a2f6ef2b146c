"""
Lets Salt's own tools read the job store of the Brine master on this host. In the master's config::

    master_job_cache: brine
    returner_dirs:
      - /path/to/brine/salt/returners

Brine stores its jobs by itself. Whatever Salt writes, such as the jobs of ``salt-run``, goes to Salt's local cache, and
each read covers both. So a stock master also runs on this config.
"""

import contextlib
import logging
import os
import socket
import struct

import salt.exceptions
import salt.loader
import salt.payload
import salt.utils.jid
import salt.utils.msgpack

log = logging.getLogger(__name__)

CONTROL_VERSION = 2
LENGTH = struct.Struct(">I")
# The master gives the relays below it 20 s.
TIMEOUT_SECONDS = 60
RETURN_FIELDS = ("return", "retcode", "success", "out")


def _local(name):
    if "brine.returners" not in __context__:
        __context__["brine.returners"] = salt.loader.returners(__opts__, {})
    return __context__["brine.returners"][f"local_cache.{name}"]


@contextlib.contextmanager
def _master():
    """Gives a function that calls one of the master's procedures, or None if Brine is not running."""
    path = os.path.join(__opts__["sock_dir"], "brine.ipc")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        # There the master's access rules decide what this user may read.
        guests = os.path.join(__opts__["sock_dir"], "brine-guests.ipc")
        path = guests if os.path.exists(guests) else path
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT_SECONDS)
        try:
            connection.connect(path)
        except (FileNotFoundError, ConnectionRefusedError):
            if not __context__.get("brine.warned"):
                log.warning("Brine does not listen on %s, so only Salt's own job cache is read", path)
            __context__["brine.warned"] = True
            yield None
            return
        with connection.makefile("rb") as replies:
            yield lambda name, **args: _call(connection, replies, name, args)


def _call(connection, replies, name, args):
    request = {"cmd": "call", "version": CONTROL_VERSION, "name": name, "args": args}
    packed = salt.utils.msgpack.packb(request, use_bin_type=True)
    connection.sendall(LENGTH.pack(len(packed)) + packed)
    (length,) = LENGTH.unpack(_read(replies, LENGTH.size))
    reply = salt.utils.msgpack.unpackb(_read(replies, length), raw=False)
    if "error" in reply:
        raise salt.exceptions.SaltCacheError(f"Brine: {reply['error']}")
    answer = reply["answer"]
    for unasked in answer.get("unasked", ()) if isinstance(answer, dict) else ():
        log.warning("The answer may lack what the relay %s holds: %s", unasked["relay"], unasked["cause"])
    return answer


def _read(replies, count):
    data = replies.read(count)
    if len(data) < count:
        raise salt.exceptions.SaltCacheError("Brine closed the connection before it had answered")
    return data


def _stored_jobs(call):
    """Yields the jobs of the whole tree, each with its jid and its packed load."""
    yield from call("jobs.below")["jobs"]
    before = None
    while True:
        page = call("jobs.page", before=before)
        yield from page["jobs"]
        before = page["next"]
        # Below zero come the jobs in Salt's own cache, which the caller has read.
        if before is None or before < 0:
            return


def get_load(jid):
    """A job as it was published, with the minions that were expected to answer it anywhere in the tree."""
    jid = str(jid)
    try:
        with _master() as call:
            job = call and call("jobs.record", jid=jid)["job"]
    except salt.exceptions.SaltCacheError:
        # For a user who may run jobs but not look them up, Brine leaves the record that ``salt`` needs.
        if not _local("get_load")(jid):
            raise
        job = None
    if not job or job.get("isSalts"):
        return _local("get_load")(jid)
    return {**salt.payload.loads(job["load"]), "jid": jid, "Minions": job["minions"]}


def get_jid(jid):
    """A job's returns, by minion."""
    jid = str(jid)
    returns = _local("get_jid")(jid)
    with _master() as call:
        found = call and call("jobs.record", jid=jid)
        after = ""
        while found:
            page = call("jobs.returns", jid=jid, after=after, holder=found["holder"])
            if not page:
                break
            for entry in page:
                body = salt.payload.loads(entry["body"])
                returns[entry["minion"]] = {key: body[key] for key in RETURN_FIELDS if key in body}
            after = page[-1]["minion"]
    return returns


def get_jids():
    """A summary of every job, by jid."""
    summaries = _local("get_jids")()
    with _master() as call:
        for job in _stored_jobs(call) if call else ():
            summaries[job["jid"]] = salt.utils.jid.format_jid_instance(job["jid"], salt.payload.loads(job["load"]))
    return summaries


def get_jids_filter(count, filter_find_job=True):
    """The summaries of the newest jobs, the oldest of them first."""
    jobs = [{**job, "JID": jid} for jid, job in sorted(get_jids().items())]
    wanted = [job for job in jobs if not (filter_find_job and job["Function"] == "saltutil.find_job")]
    return wanted[max(0, len(wanted) - int(count)) :]


def prep_jid(nocache=False, passed_jid=None):
    """Salt's, for the jobs that it records itself."""
    return _local("prep_jid")(nocache=nocache, passed_jid=passed_jid)


def save_load(jid, load, minions=None):
    """Salt offers each return here too, unless the cache is its own. That must not replace the job."""
    if "return" not in load or not _local("get_load")(jid):
        _local("save_load")(jid, load, minions=minions)


def save_minions(jid, minions, syndic_id=None):
    """Salt's."""
    return _local("save_minions")(jid, minions, syndic_id=syndic_id)


def returner(load):
    """Salt's."""
    return _local("returner")(load)


def update_endtime(jid, time):
    """Salt's."""
    return _local("update_endtime")(jid, time)


def get_endtime(jid):
    """Salt's. Brine keeps none."""
    return _local("get_endtime")(str(jid))


def clean_old_jobs():
    """Salt's. Only a stock master calls it, since Brine cleans that cache itself."""
    return _local("clean_old_jobs")()
