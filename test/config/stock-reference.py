"""Answers each line of [name, *args] with what stock Salt's loaders make of it."""
import contextlib
import json
import pathlib
import re
import sys

import salt.config
import salt.crypt
import salt.utils.job
import salt.utils.yaml

MASTER_CODE = """master.py daemons/masterapi.py channel/server.py pillar/__init__.py pillar/git_pillar.py auth/*.py
fileserver/*.py utils/gitfs.py utils/job.py utils/master.py utils/minions.py utils/reactor.py"""
LOOK_UP = re.compile(r'(?:self\.opts|__opts__)(?:\[|\.get\(\s*)"([a-z][\w.]*)"')
VIRTUAL_NAME = re.compile(r'^__virtualname__ = "(\w+)"', re.MULTILINE)


def master(folder, names):
    return pick(salt.config.master_config(f"{folder}/master"), names)


def minion(folder, names):
    return pick(salt.config.minion_config(f"{folder}/minion"), names)


def syndic(folder, names):
    return pick(salt.config.syndic_config(f"{folder}/master", f"{folder}/minion"), names)


def defaults(role, names):
    return pick(getattr(salt.config, f"DEFAULT_{role.upper()}_OPTS").copy(), names)


def master_names():
    """Those that Salt lists, and those that the master's own code and its kinds of module look up."""
    names = {*salt.config.DEFAULT_MASTER_OPTS, *salt.config.VALID_OPTS, *salt.config.DEFAULT_API_OPTS}
    root = pathlib.Path(salt.__file__).parent
    for pattern in MASTER_CODE.split():
        for path in root.glob(pattern):
            names.update(LOOK_UP.findall(path.read_text()))
    for path in root.glob("returners/*.py"):
        text = path.read_text()
        if "get_returner_options" in text:
            names.update(f"alternative.{name}.host" for name in VIRTUAL_NAME.findall(text))
    return sorted(names)


def master_key(folder):
    """Opens it as a master does, or makes it."""
    salt.crypt.MasterKeys(salt.config.master_config(f"{folder}/master"))


def keep_jobs_seconds(folder):
    return salt.utils.job.get_keep_jobs_seconds(salt.config.master_config(f"{folder}/master"))


def key_size(path, passphrase):
    return salt.crypt.get_rsa_key(path, passphrase).key_size


def yaml(text):
    return salt.utils.yaml.safe_load(text)


def search(pattern, paths):
    return [path for path in paths if re.search(pattern, path)]


def pick(opts, names):
    return {name: opts[name] for name in names if name in opts}


for line in sys.stdin:
    name, *args = json.loads(line)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            value = globals()[name](*args)
        print(json.dumps({"value": value}), flush=True)
    except Exception as error:
        print(json.dumps({"error": repr(error)}), flush=True)
