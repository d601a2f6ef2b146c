"""
Runner and wheel functions. Salt's own client runs them, so it fires their events and stores their results.
Each run has a process of its own, and so may change the config.
"""

import contextlib
import io
import os

import salt.client
import salt.exceptions
import salt.loader
import salt.runner
import salt.utils.args
import salt.utils.event
import salt.utils.jid
import salt.utils.lazy
import salt.utils.schedule
import salt.wheel

ORCHESTRATIONS = ("state.orchestrate", "state.orch", "state.sls")
KEYWORDS_MARK = "__kwarg__"


def run(opts, form, fun, arg, user, jid, timeout, if_named, jobs_tag, minion):
    if minion:
        # Under peer_run, runners tell by this who is asking.
        opts["id"] = minion
    if timeout is not None:
        opts["timeout"] = timeout
    client = salt.runner.RunnerClient(opts) if form == "runner" else salt.wheel.WheelClient(opts)
    try:
        salt.utils.lazy.verify_fun(client.functions, fun)
        args, kwargs = bind(client.functions[fun], arg, if_named or {})
    except salt.exceptions.SaltException as error:
        return {"error": str(error).rstrip(".")}
    if form == "runner" and fun in ORCHESTRATIONS:
        kwargs.setdefault("orchestration_jid", jid)
    if jobs_tag:
        announce_jobs(opts, jobs_tag)
    make_proc_folder(opts)
    low = {"fun": fun, "arg": args, "kwarg": kwargs, "__jid__": jid, "__user__": user}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        data = client.low(fun, low, print_event=False, full_return=True)
    result = {"return": data["return"], "success": bool(data["success"]), "retcode": exit_code(data)}
    return {**result, "printed": printed.getvalue()}


def bind(function, arg, if_named):
    spec = salt.utils.args.get_function_argspec(function)
    args, kwargs = [], {}
    for each in arg:
        if isinstance(each, dict) and each.get(KEYWORDS_MARK) is True:
            kwargs.update((name, value) for name, value in each.items() if name != KEYWORDS_MARK)
        else:
            args.append(each)
    unknown = [name for name in kwargs if name not in spec.args]
    if unknown and not spec.keywords:
        known = ", ".join(spec.args) or "none"
        raise salt.exceptions.SaltInvocationError(f"no such argument: {', '.join(unknown)}; there are {known}")
    offered = {name: value for name, value in if_named.items() if name in spec.args[len(args) :]}
    kwargs = {**offered, **kwargs}
    required = spec.args[len(args) : len(spec.args) - len(spec.defaults or ())]
    missing = [name for name in required if name not in kwargs]
    if missing:
        raise salt.exceptions.SaltInvocationError(f"{missing[0].upper()} is missing")
    return args, kwargs


def exit_code(data):
    """Where salt-run looks for it."""
    result = data["return"] if isinstance(data["return"], dict) else {}
    for place in (data, result, result.get("data")):
        if isinstance(place, dict) and "retcode" in place:
            return int(place["retcode"]) if isinstance(place["retcode"], int) else 1
    return 0


def make_proc_folder(opts):
    """Salt notes a running function there, and counts on its master to have made it."""
    os.makedirs(os.path.join(opts["cachedir"], "proc"), mode=0o750, exist_ok=True)


def announce_jobs(opts, tag):
    """Names each job to the master before it is published, so that a reaction's jobs can be traced to it."""
    prepare = salt.client.LocalClient._prep_pub

    def prepare_and_announce(*args, **kwargs):
        load = prepare(*args, **kwargs)
        load["jid"] = load.get("jid") or salt.utils.jid.gen_jid(opts)
        with salt.utils.event.get_master_event(opts, opts["sock_dir"], listen=False) as bus:
            bus.fire_event({"user": "Reactor"}, tag + load["jid"])
        return load

    salt.client.LocalClient._prep_pub = prepare_and_announce


def docs(opts, name):
    client = salt.runner.RunnerClient(opts)
    return {fun: text or "" for fun, text in sorted(client.get_docs(name or None).items())}


def scheduled(opts, fun, job, jid):
    """One run of a job whose time has come. Salt calls its returners, and fires __schedule_return."""
    opts["schedule"] = {}
    runners = salt.runner.RunnerClient(opts).functions
    returners = salt.loader.returners(opts, runners)
    schedule = salt.utils.schedule.Schedule(opts, runners, returners=returners, new_instance=True)
    schedule.handle_func(False, fun, job, jid)
    return None if fun in runners else runners.missing_fun_string(fun)
