from __future__ import annotations

import functools
import os
import shutil
from pathlib import Path

from ._errors import Error


@functools.cache
def find_binary() -> str:
    """Returns the binary that came in this package's wheel, or else the one on PATH."""
    # Imported here, since it is slow and an agent never needs it.
    from importlib import metadata

    beside = Path(__file__).parent.parent
    candidates = [
        Path(str(file.locate()))
        for installed in metadata.distributions(name="forklab")
        for file in installed.files or []
        if file.name == "forklab"
    ]
    # `pip install --target` moves it there, and does not say so.
    candidates.append(beside / "bin" / "forklab")
    for path in candidates:
        if path.is_file() and os.access(path, os.X_OK):
            return str(path.resolve())
    if found := shutil.which("forklab"):
        return os.path.abspath(found)
    raise Error("the forklab binary is neither in this environment nor on PATH; install the package again")
