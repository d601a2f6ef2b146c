"""Answers each line of [name, *args] with what stock Salt renders. A value is given as `describe` in stock.ts does."""
import json
import logging
import re
import struct
import sys
import warnings

sys.argv[0] = "salt-master"

import salt.config
import salt.minion
import salt.pillar
import salt.template
import salt.utils.data
import salt.utils.dictupdate
import salt.utils.yaml

logging.disable(logging.CRITICAL)
warnings.showwarning = lambda *args, **kwargs: None


def describe(value, seen):
    if isinstance(value, (dict, list)):
        if id(value) in seen:
            return f"*{seen[id(value)]}"
        seen[id(value)] = len(seen)
        if isinstance(value, list):
            return [describe(item, seen) for item in value]
        return {"dict": [[describe(key, seen), describe(item, seen)] for key, item in value.items()]}
    if isinstance(value, float):
        return "float nan" if value != value else f"float {struct.pack('>d', value).hex()}"
    if isinstance(value, bytes):
        return f"bytes {value.hex()}"
    return f"{type(value).__name__} {value}"


def attempt(work, *args, **kwargs):
    try:
        return {"value": describe(work(*args, **kwargs), {})}
    except Exception as error:
        return {"failure": repr(error)[:300]}


def yaml(texts):
    return [attempt(salt.utils.yaml.safe_load, text) for text in texts]


def merge(cases):
    def chain(text, strategy, merge_lists):
        first, *others = parts = salt.utils.yaml.safe_load(text)
        for other in others:
            first = salt.utils.dictupdate.merge(first, other, strategy, "yaml", merge_lists)
        return [first, parts]

    return [attempt(chain, *case) for case in cases]


def traverse(text, paths):
    data = salt.utils.yaml.safe_load(text)
    return [attempt(salt.utils.data.traverse_dict_and_list, data, path, "absent") for path in paths]


def render(opts, renderers, path, **kwargs):
    lists = opts["renderer_blacklist"], opts["renderer_whitelist"]
    return attempt(salt.template.compile_template, path, renderers, opts["renderer"], *lists, **kwargs)


def pillar_files(config, grains, pillar, files):
    opts = dict(salt.config.master_config(config), pillar=salt.utils.yaml.safe_load(pillar))
    compiler = salt.pillar.Pillar(opts, salt.utils.yaml.safe_load(grains), "web1", None)
    return [
        render(compiler.opts, compiler.rend, path, saltenv="base", sls=sls, _pillar_rend=True, **variables)
        for path, sls, variables in files
    ]


def reaction_files(config, files):
    opts = dict(salt.config.master_config(config), file_client="local")
    renderers = salt.minion.MasterMinion(opts, returners=False, states=False, matcher=False).rend
    return [render(opts, renderers, path, **variables) for path, _sls, variables in files]


def character_kinds(text):
    def kind(character):
        classes = [str(int(bool(re.match(pattern, character)))) for pattern in (r"\w", r"\d")]
        return " ".join([repr(character), character.upper(), character.lower(), *classes])

    return [kind(character) for character in text]


def option_names(config):
    return list(salt.pillar.Pillar(salt.config.master_config(config), {}, "web1", None).opts)


for line in sys.stdin:
    name, *args = json.loads(line)
    try:
        print(json.dumps({"value": globals()[name](*args)}), flush=True)
    except Exception as error:
        print(json.dumps({"error": repr(error)}), flush=True)
