"""How often a progress bar is drawn."""

import sys


def redraw_seconds() -> float:
    return 0.2 if sys.stderr.isatty() else 10  # in a log file every redraw stays
