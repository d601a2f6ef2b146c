"""Apart from files.py, so that a slow fetch is another kind of task and holds up no minion."""

import contextlib
import os

from .files_backend import open_backend


def update(opts, backend, interval):
    """Updates the sources that have this interval, or all of them. Gives the intervals."""
    backend = open_backend(opts, backend)
    by_interval = backend.sources_by_interval()
    if backend.git:
        backend.git.clear_stale_locks()
    # Salt writes this again only after a fetch that brings news, so an update that was cut short leaves it behind.
    with contextlib.suppress(FileNotFoundError):
        os.remove(os.path.join(opts["cachedir"], backend.name, "envs.p"))
    if backend.has("update"):
        sources = by_interval.get(interval)
        backend.call("update", *([sources] if sources else []))
    if backend.git:
        backend.git.mark_empty_ones()
    backend.environments()
    return list(by_interval)
