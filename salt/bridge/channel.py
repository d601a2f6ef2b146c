"""The two sockets to Brine. src/content/bridge/worker.ts describes the frames."""

import fcntl
import os
import select
import signal
import struct

CHANNEL = 3
LIFELINE = 4
ERRORS = 2
# Linux's; Python names it only from 3.11 on.
F_SETSIG = 10
# Out of the way of code that takes low descriptors for its own.
MOVED_TO = 60
LENGTH = struct.Struct(">I")


class Packed(bytes):
    """A result that its task has packed itself."""


def _take(descriptor):
    """No program that Salt runs inherits the copy."""
    copy = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, MOVED_TO)
    os.close(descriptor)
    return copy


def _die_with_brine(lifeline):
    """Has the kernel kill the whole group when the other end closes. A thread could be held up by code that hangs."""
    if os.uname().sysname == "Linux":
        fcntl.fcntl(lifeline, F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([lifeline], [], [], 0)[0]:
        os._exit(0)


class Channel:
    def __init__(self):
        _die_with_brine(_take(LIFELINE))
        self._descriptor = _take(CHANNEL)
        self._pid = os.getpid()
        for descriptor in (self._descriptor, ERRORS):
            os.set_blocking(descriptor, True)
        self._reader = open(self._descriptor, "rb", closefd=False)

    def receive(self):
        """The next task's name and packed arguments, or None once Brine has gone."""
        head = self._reader.read(LENGTH.size)
        if len(head) < LENGTH.size:
            return None
        name, _, args = self._reader.read(*LENGTH.unpack(head)).partition(b"\n")
        return name.decode(), args

    def send(self, raised, body):
        if os.getpid() != self._pid:
            # A task has forked, and this copy has come back from it too.
            os._exit(0)
        rest = memoryview(LENGTH.pack(len(body) + 1) + bytes([raised]) + body)
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]
