"""Salt's log goes to standard error as lines of JSON. See src/content/bridge/salt-log.ts."""

import json
import logging
import os
import sys

import salt._logging.impl

from .channel import ERRORS

TEXT_LENGTH_MAX = 2500


def _shorten(text):
    """A traceback names its cause at the end."""
    half = TEXT_LENGTH_MAX // 2
    return text if len(text) <= TEXT_LENGTH_MAX else f"{text[:half]} ... {text[-half:]}"


class _ToBrine(logging.Handler):
    def emit(self, record):
        level = "error" if record.levelno >= logging.ERROR else "warn" if record.levelno >= logging.WARNING else "debug"
        try:
            line = json.dumps({"level": level, "logger": record.name, "text": _shorten(self.format(record))})
            # One write, so that the lines of forked processes do not mix.
            os.write(ERRORS, f"\n{line}\n".encode())
        except Exception:
            self.handleError(record)


def send_to_brine(verbose):
    """Salt's own debug level is never used: it prints rendered pillar."""
    level = logging.INFO if verbose else logging.WARNING
    salt._logging.impl.shutdown_temp_handler()
    logging.root.handlers[:] = [_ToBrine(level)]
    logging.root.setLevel(level)
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").setLevel(logging.WARNING if verbose else logging.ERROR)
    sys.excepthook = sys.__excepthook__
    # A process that Salt starts sets up its logging from this, and must open no file.
    parts = ("console_logger", "file_logger", "ext_handlers", "granular_levels")
    options = {f"configure_{part}": False for part in parts}
    salt._logging.impl.set_logging_options_dict({**options, "log_level": logging.getLevelName(level).lower()})
