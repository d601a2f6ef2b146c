"""What minions read from file backends other than roots."""

import salt.payload
import salt.utils.hashutils
import salt.utils.stringutils

from ..channel import Packed
from .files_backend import open_backend


def _ready(opts, name):
    backend = open_backend(opts, name)
    backend.environments()
    return backend


def _find(backend, environment, path):
    found = backend.call("find_file", path, environment)
    if found.get("path"):
        return dict(found, back=backend.name)
    if backend.git:
        backend.git.check_readable(environment)
    return None


def _hash(backend, environment, path, found):
    digest = backend.call("file_hash", {"saltenv": environment, "path": path}, found)
    # A worker that was killed can have left Salt's note of the hash empty.
    hsum = digest["hsum"] or salt.utils.hashutils.get_hash(found["path"], digest["hash_type"])
    return {"hash_type": digest["hash_type"], "hsum": salt.utils.stringutils.to_unicode(hsum)}


def environments(opts, backend):
    return open_backend(opts, backend).environments()


def listing(opts, backend, environment):
    backend = _ready(opts, backend)
    if backend.git:
        backend.git.check_readable(environment)
    # Salt keeps lists for 20 s, even across an update. Its names for them have no slashes.
    backend.fileserver.clear_file_list_cache({"saltenv": [environment.replace("/", "_|-")], "fsbackend": [backend.name]})

    def ask(function):
        return backend.call(function, {"saltenv": environment, "prefix": ""}) if backend.has(function) else ()

    return {
        "files": list(ask("file_list")),
        "directories": list(ask("dir_list")),
        "emptyDirectories": list(ask("file_list_emptydirs")),
        "links": list(dict(ask("symlink_list")).items()) if backend.has("symlink_list") else None,
    }


def find(opts, backend, environment, path):
    backend = _ready(opts, backend)
    found = _find(backend, environment, path)
    if not found:
        return None
    return {
        "path": found["path"],
        "rel": found.get("rel") or path,
        "stat": found.get("stat"),
        "hash": _hash(backend, environment, path, found),
    }


def read(opts, backend, environment, path, hsum, offset, length):
    """Gives fewer bytes than `length` only at the end of the file, and None if that is gone or has another hash."""
    backend = _ready(opts, backend)
    found = _find(backend, environment, path)
    if not found:
        return None
    data = b""
    while len(data) < length:
        chunk = _chunk(backend, {"saltenv": environment, "path": path, "loc": offset + len(data)}, found)
        if not chunk:
            break
        data += chunk
    if _hash(backend, environment, path, found)["hsum"] != hsum:
        return None
    return Packed(salt.payload.dumps(data[:length], use_bin_type=True))


def _chunk(backend, load, found):
    try:
        return salt.utils.stringutils.to_bytes(backend.call("serve_file", load, found)["data"])
    except UnicodeDecodeError:
        # Salt decodes each chunk of what looks like text, and fails if a character is cut in two.
        with open(found["path"], "rb") as file:
            file.seek(load["loc"])
            return file.read(backend.opts["file_buffer_size"])
