"""
Salt makes a dozen loaders for each pillar, and that is most of what a pillar costs it. Here each minion still gets
loaders of its own, so nothing of one can reach another, but they share what they know about the disk.
"""

import functools
import os
import time

import salt.fileserver
from salt.loader.lazy import LazyLoader

try:
    from salt.utils.optsdict import OptsDict
except ImportError:  # before 3008
    OptsDict = None

# A folder that changed so lately could change again within one tick of its file system's clock.
SETTLED_SECONDS = 2
OPTIONS = ("cython_enable", "enable_zip_modules", "optimization_order")


def _changed_at(folder):
    try:
        return os.stat(folder).st_ctime
    except OSError:
        return 0


def _share_listings():
    list_afresh = LazyLoader._refresh_file_mapping
    listings = {}

    def list_unless_unchanged(loader):
        folders = tuple(loader.module_dirs)
        options = repr([loader.opts.get(name) for name in OPTIONS])
        key = (folders, options, frozenset(loader.disabled), tuple(loader.static_modules))
        stamps = [_changed_at(folder) for folder in folders]
        known = listings.get(key)
        if known and known[0] == stamps:
            loader.file_mapping, loader.suffix_map, loader.suffix_order = (each.copy() for each in known[1:])
            return
        list_afresh(loader)
        if time.time() - max(stamps, default=0) > SETTLED_SECONDS:
            listings[key] = (stamps, loader.file_mapping.copy(), loader.suffix_map.copy(), loader.suffix_order.copy())

    LazyLoader._refresh_file_mapping = list_unless_unchanged


class _FileServerOnDemand:
    """Every pillar sets up all the backends of the file server, gitfs included, and hardly any uses them."""

    _open = salt.fileserver.FSChan

    def __init__(self, *args, **kwargs):
        self._channel = functools.lru_cache(None)(lambda: self._open(*args, **kwargs))

    def __getattr__(self, name):
        return getattr(self._channel(), name)

    def close(self):
        if self._channel.cache_info().currsize and hasattr(self._channel(), "close"):
            self._channel().close()


def install():
    _share_listings()
    salt.fileserver.FSChan = _FileServerOnDemand
    if OptsDict and "__bool__" not in vars(OptsDict):
        # Otherwise each `if opts:` counts all its keys.
        OptsDict.__bool__ = lambda opts: any(key in opts for key in opts._get_all_keys())
