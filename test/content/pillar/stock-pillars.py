"""Compiles pillars as a stock master does. It reads packed cases from the file given, and writes the pillars over it."""

import copy
import logging
import sys

import salt.config
import salt.payload
import salt.pillar

logging.disable(logging.CRITICAL)


def compile_for(opts, load):
    load["grains"]["id"] = load["id"]
    choices = {name: load.get(name) for name in ("ext", "pillar_override", "pillarenv", "extra_minion_data")}
    try:
        compiler = salt.pillar.Pillar(copy.deepcopy(opts), load["grains"], load["id"], load.get("saltenv"), **choices)
        pillar = compiler.compile_pillar()
        salt.payload.dumps(pillar)
        return pillar
    except Exception as error:
        return {"raised": type(error).__name__}


def compile_all(config, loads):
    opts = salt.config.master_config(config)
    return [compile_for(opts, load) for load in loads]


with open(sys.argv[1], "rb") as file:
    cases = salt.payload.loads(file.read())
with open(sys.argv[1], "wb") as file:
    file.write(salt.payload.dumps([compile_all(*case) for case in cases]))
