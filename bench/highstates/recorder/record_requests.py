"""Loaded by a stock minion as a grain module. It appends each request to a file, with its connection, in base64."""

import base64
import os
import uuid

import salt.channel.client
import salt.payload


def _recording(send):
    def wrapper(self, load, *args, **kwargs):
        connection = self.__dict__.setdefault("recorded_as", uuid.uuid4().hex)
        own = {key: value for key, value in load.items() if key not in ("id", "tok", "nonce", "ts")}
        with open(os.environ["RECORDED_REQUESTS"], "ab") as file:
            file.write(base64.b64encode(salt.payload.dumps({"connection": connection, "load": own})) + b"\n")
        return send(self, load, *args, **kwargs)

    return wrapper


_channel = salt.channel.client.AsyncReqChannel
if not hasattr(_channel, "is_recorded"):
    _channel.is_recorded = True
    _channel.send = _recording(_channel.send)
    _channel.crypted_transfer_decode_dictentry = _recording(_channel.crypted_transfer_decode_dictentry)
