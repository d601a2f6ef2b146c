"""Prints what Salt's reactor asks of its clients for each reaction in the JSON list on the command line."""

import json
import sys

import salt.state
import salt.utils.args
import salt.utils.reactor


class Recorder(salt.utils.reactor.ReactWrap):
    def __init__(self):
        self.calls = []

    def populate_client_cache(self, low):
        pass

    def local(self, fun, tgt, **kwargs):
        arg = salt.utils.args.condition_input(kwargs["arg"], kwargs["kwarg"])
        fields = {name: kwargs[name] for name in ("tgt_type", "ret", "metadata") if name in kwargs}
        self.calls.append({"fun": fun, "tgt": tgt, "arg": arg, **fields})


def calls_for(high):
    reactor = salt.utils.reactor.Reactor.__new__(salt.utils.reactor.Reactor)
    salt.state.Compiler.__init__(reactor, {}, {})
    padded = reactor.pad_funcs(high)
    reactor.render_reaction = lambda *_: {name: {**body, "__sls__": "file"} for name, body in padded.items()}
    recorder = Recorder()
    for chunk in reactor.reactions("tag", {}, ["file"]):
        recorder.run(chunk)
    return recorder.calls


print(json.dumps([calls_for(high) for high in json.loads(sys.argv[1])]))
