"""Reads [lines, ids] as JSON, and prints the ids that Salt would autosign for each line."""

import json
import sys

from salt.utils.stringutils import expr_match

lines, ids = json.loads(sys.argv[1])
print(json.dumps([[id_ for id_ in ids if expr_match(id_, line)] for line in lines]))
