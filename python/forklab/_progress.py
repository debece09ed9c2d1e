from __future__ import annotations

import math
import re
import sys
import time

# A log gets a line this often, in seconds.
LINE_EVERY = 10


class Progress:
    """Shows the binary's lines of progress: in place in a terminal or a notebook, and now and then in a log."""

    def __init__(self) -> None:
        self.in_place = sys.stderr.isatty() or "ipykernel" in sys.modules
        self.width = 0
        self.last = -math.inf

    def close(self) -> None:
        if self.width:
            print("\r" + " " * self.width, end="\r", file=sys.stderr, flush=True)

    def show(self, line: str) -> bool:
        """Reports whether the line is one of progress."""
        if not re.search(r": \d+/\d+ forks$", line):
            return False
        if self.in_place:
            self.width = max(self.width, len(line))
            print("\r" + line.rstrip().ljust(self.width), end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self.last >= LINE_EVERY:
            self.last = time.monotonic()
            print(line, end="", file=sys.stderr, flush=True)
        return True
