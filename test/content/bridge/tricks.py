"""An auth module whose `acl` misbehaves as it is told to. Its second argument is a folder for marks."""

import datetime
import logging
import os
import subprocess
import sys
import time

log = logging.getLogger(__name__)


def _mark(folder):
    """Leaves a mark, and gives how many there are."""
    open(os.path.join(folder, f"{os.getpid()}-{time.monotonic_ns()}"), "w").close()
    return len(os.listdir(folder))


def acl(username, folder=None, value=None):
    if username == "echo":
        return value
    if username == "values":
        return [1.0, 2**40, {1: b"\xff"}, datetime.datetime(2020, 1, 2, 3, 4, 5)]
    if username == "option":
        return __opts__[value]
    if username == "raise":
        raise ValueError("no such thing")
    if username == "exit":
        sys.exit(3)
    if username == "large":
        return "x" * (64 * 1024 * 1024)
    if username == "unruly":
        print("to standard output", flush=True)
        print("to standard error", file=sys.stderr, flush=True)
        log.error("through the log")
        subprocess.run("echo stray >&3; echo stray >&4", shell=True, close_fds=False, stderr=subprocess.DEVNULL)
        child = os.fork()
        if child == 0:
            return "from the fork"
        os.waitpid(child, 0)
        return f"read {sys.stdin.read()!r}"
    if username == "chatter":
        for line in range(2000):
            log.warning("line %d %s", line, "x" * 5000)
        return "said"
    if username == "die" and _mark(folder) <= value:
        os.kill(os.getpid(), 9)
    if username == "hold":
        _mark(folder)
        while not os.path.exists(f"{folder}/released"):
            time.sleep(0.02)
    if username == "parent":
        open(os.path.join(folder, str(subprocess.Popen(["sleep", "3600"]).pid)), "w").close()
        time.sleep(3600)
    return os.getpid()
