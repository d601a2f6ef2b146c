"""Lends the installed Salt's codecs to stock.test.ts. See reference.ts for the protocol."""

import datetime
import fnmatch
import json
import sys

import salt.crypt
import salt.payload
import salt.utils.crypt


def private(path):
    key = salt.crypt.PrivateKey
    return key.from_file(path) if hasattr(key, "from_file") else key(path)


def public(path):
    return salt.crypt.PublicKey.from_file(path)


def cipher(key):
    return salt.crypt.Crypticle({}, key)


def deepest():
    value = packed = None
    try:
        while True:
            packed = salt.payload.dumps(value)
            value = [value]
    except (ValueError, RecursionError):
        return packed


CALLS = {
    "new_key": salt.crypt.Crypticle.generate_key_string,
    "seal": lambda key, value, nonce: cipher(key).dumps(value, nonce=nonce),
    "open": lambda key, sealed, nonce: cipher(key).loads(sealed, nonce=nonce),
    "encrypt": lambda path, data, algorithm: public(path).encrypt(data, algorithm),
    "decrypt": lambda path, data, algorithm: private(path).decrypt(data, algorithm),
    "sign": lambda path, data, algorithm: private(path).sign(data, algorithm),
    "sign_x931": lambda path, data: private(path).encrypt(data),
    "finger": lambda path, kind: salt.utils.crypt.pem_finger(path, sum_type=kind),
    "clean": salt.crypt.clean_key,
    "filter": lambda patterns, names: [fnmatch.filter(names, each) for each in patterns],
    "deepest": deepest,
    "oddities": lambda: salt.payload.dumps(
        {"tok": 1, "return": [1.0, 2**64 - 1, b"\xff", {1: 1, None: 2}, datetime.datetime(2020, 1, 2)]}
    ),
    "show": lambda packed: repr(salt.payload.loads(packed)),
}

for line in sys.stdin.buffer:
    name, *args = json.loads(line, object_hook=lambda o: bytes.fromhex(o["hex"]) if "hex" in o else o)
    try:
        answer = {"value": CALLS[name](*args)}
    except Exception as error:
        answer = {"error": repr(error)}
    print(json.dumps(answer, default=lambda data: {"hex": data.hex()}), flush=True)
