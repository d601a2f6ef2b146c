"""
Salt makes a dozen loaders for each pillar, and most of its time goes into listing their folders again. Here each minion
still gets loaders of its own, so nothing of one can reach another, but they share what they know about the disk.
"""

import os
import time

from salt.loader.lazy import LazyLoader

# A folder that changed so lately could change again within one tick of its file system's clock.
SETTLED_SECONDS = 2
OPTIONS = ("cython_enable", "enable_zip_modules", "optimization_order")

_mappings = {}


def _changed_at(folder):
    try:
        return os.stat(folder).st_ctime
    except OSError:
        return 0


def install():
    list_afresh = LazyLoader._refresh_file_mapping

    def list_unless_unchanged(loader):
        folders = tuple(loader.module_dirs)
        options = repr([loader.opts.get(name) for name in OPTIONS])
        key = (folders, options, frozenset(loader.disabled), tuple(loader.static_modules))
        stamps = [_changed_at(folder) for folder in folders]
        known = _mappings.get(key)
        if known and known[0] == stamps:
            loader.file_mapping, loader.suffix_map, loader.suffix_order = (each.copy() for each in known[1:])
            return
        list_afresh(loader)
        if time.time() - max(stamps, default=0) > SETTLED_SECONDS:
            _mappings[key] = (stamps, loader.file_mapping.copy(), loader.suffix_map.copy(), loader.suffix_order.copy())

    LazyLoader._refresh_file_mapping = list_unless_unchanged
