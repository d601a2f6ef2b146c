"""Started by Brine, with one argument of JSON. See src/content/bridge/launcher.ts."""

import importlib
import importlib.util
import json
import os
import sys

PROTOCOL_VERSION = 1
FOLDER = os.path.dirname(os.path.realpath(__file__))


def load_package():
    """With this folder on the path, its names would hide the site's own modules."""
    sys.path[:] = [each for each in sys.path if os.path.realpath(each) != FOLDER]
    spec = importlib.util.spec_from_file_location("brine_bridge", os.path.join(FOLDER, "__init__.py"))
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)


def main():
    brief = json.loads(sys.argv.pop())
    if brief["version"] != PROTOCOL_VERSION:
        sys.exit("the files in salt/bridge are of another release than the running daemon; run brine restart")
    load_package()
    # This comes before Salt, which may hang while it loads.
    channel = importlib.import_module("brine_bridge.channel").Channel()
    importlib.import_module("brine_bridge.serving").serve(channel, brief)


if __name__ == "__main__":
    main()
