"""Loads the site's config from the texts that the daemon began with, so that a later edit changes no worker."""

import contextlib
import glob
import io
import os
import pathlib
import sys

import salt.config
import salt.utils.files
import salt.utils.validate.path


@contextlib.contextmanager
def _replaced(owner, **values):
    originals = {name: getattr(owner, name) for name in values}
    vars(owner).update(values)
    try:
        yield
    finally:
        vars(owner).update(originals)


def _reading(texts, function):
    """`function`, for which `texts` are the only files. What Salt does with the values still sees the real ones."""

    def matching(pattern):
        return [path for path in texts if pathlib.PurePath(path).match(os.path.normpath(pattern))]

    def call(*args, **kwargs):
        with contextlib.ExitStack() as stack:
            stack.enter_context(_replaced(glob, glob=matching))
            stack.enter_context(_replaced(salt.utils.files, fopen=lambda path, *_: io.StringIO(texts.get(path))))
            stack.enter_context(_replaced(salt.utils.validate.path, is_readable=texts.__contains__))
            return function(*args, **kwargs)

    return call


def load(role, file, texts, overrides):
    # These would win over the folder that Brine was given.
    for name in ("SALT_CONFIG_DIR", "SALT_MASTER_CONFIG", "SALT_MINION_CONFIG"):
        os.environ.pop(name, None)
    # Salt notes this as `__cli`, which templates read.
    sys.argv[0] = f"salt-{role}"
    readers = {name: _reading(texts, getattr(salt.config, name)) for name in ("load_config", "include_config")}
    try:
        with _replaced(salt.config, **readers):
            if role == "master":
                opts = salt.config.master_config(file, exit_on_config_errors=True)
            else:
                opts = salt.config.minion_config(file, ignore_config_errors=False)
    except SystemExit:
        sys.exit(f"Salt could not load {file}, and has logged why")
    opts["conf_file"] = file
    opts["config_dir"] = os.path.dirname(file)
    # Brine writes the cache, so what a worker remembered of it would go stale.
    opts["memcache_expire_seconds"] = 0
    opts.update(overrides)
    return opts
