"""Answers each line of [name, config folder, words] with the job that the salt command reads from those words."""
import contextlib
import io
import json
import os
import sys

import salt.cli.salt
import salt.payload


def job(folder, words):
    sys.argv = ["salt", "-c", folder, "--log-file", "/dev/null", *words]
    command = salt.cli.salt.SaltCMD()
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            command.parse_args(sys.argv[1:])
    except SystemExit:
        return None
    read = {key: command.config[key] for key in ("fun", "arg", "tgt")}
    read["tgt_type"] = command.selected_target_option or "glob"
    return {"hex": salt.payload.dumps(read).hex()}


for line in sys.stdin:
    name, *args = json.loads(line)
    # Salt parses a command line only once in a process.
    if os.fork() == 0:
        print(json.dumps({"value": globals()[name](*args)}), flush=True)
        os._exit(0)
    if os.wait()[1] != 0:
        sys.exit(1)
