"""Salt logs a file that fails with the lines around the mistake, as rendered. In pillar, those are secrets."""

import contextlib
import logging
import re

# Salt's excerpt, or PyYAML's.
EXCERPT = re.compile(r"\s*\n---\n.*|(?<=\d):\n    .*", re.DOTALL)


def _cut_excerpt(record):
    record.msg, record.args = EXCERPT.sub("", record.getMessage()), ()
    # A traceback tells it all again.
    record.exc_info = record.exc_text = None
    return True


@contextlib.contextmanager
def without_excerpts():
    handlers = list(logging.root.handlers)
    for handler in handlers:
        handler.addFilter(_cut_excerpt)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(_cut_excerpt)
