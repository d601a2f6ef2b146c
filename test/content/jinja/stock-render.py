"""Renders templates as Salt renders pillar. Takes a file of cases, and prints each one's output, or null if it fails."""

import json
import logging
import os
import sys
import warnings
from collections import OrderedDict

import salt.config
import salt.fileclient
import salt.utils.dictupdate  # Registers its filters.
import salt.utils.templates

logging.disable(logging.CRITICAL)
warnings.simplefilter("ignore")

with open(sys.argv[1], encoding="utf-8") as file:
    given = json.load(file)

opts = dict(salt.config.DEFAULT_MINION_OPTS)
opts.update(file_client="local", cachedir=os.path.dirname(sys.argv[1]), pillar_roots={"base": [given["root"]]})
client = salt.fileclient.get_file_client(opts, True)


def render(case):
    context = json.loads(given["variables"])
    context["ordered"] = OrderedDict(context["ordered"])
    context.update(
        opts=dict(opts, jinja_sls_env=case.get("options", {}), allow_undefined=case.get("allowUndefined", False)),
        saltenv="base",
        sls="app",
        _pillar_rend=True,
        fileclient=client,
    )
    try:
        return salt.utils.templates.render_jinja_tmpl(case["source"], context)
    except Exception:
        return None


json.dump([render(case) for case in given["cases"]], sys.stdout)
