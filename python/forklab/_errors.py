from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._runs import Run


class Error(Exception):
    """A failure, in forklab's own words. `run` is what was stored before it, if anything."""

    __module__ = "forklab"

    def __init__(self, message: str, run: Run | None = None) -> None:
        super().__init__(message)
        self.run = run


class ToolError(Exception):
    """What a tool raises where a variant injects a failure."""

    __module__ = "forklab"
