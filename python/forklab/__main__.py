"""`python -m forklab` is the command, for where its folder is not on PATH."""

import os
import sys

from ._binary import find_binary

if __name__ == "__main__":
    os.execv(find_binary(), ["forklab", *sys.argv[1:]])
