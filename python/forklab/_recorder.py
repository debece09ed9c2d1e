"""The recorder that serves a pytest process: one address and key, and each test's recording in turn."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._binary import find_binary
from ._errors import Error

# A variable's value, or None for one that is to be unset.
Variables = dict[str, str | None]


class Recorder:
    def __init__(self, root: Path) -> None:
        self.process = subprocess.Popen(
            [find_binary(), "__tests"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            cwd=root,
            # It outlives Ctrl-C, to save what was paid for, and ends with its input.
            start_new_session=True,
        )
        self.requests = 0
        self.variables: Variables = self.ask("start")["variables"]

    def ask(self, step: str, **params: Any) -> dict[str, Any]:
        assert self.process.stdin and self.process.stdout
        self.requests += 1
        with contextlib.suppress(BrokenPipeError):
            print(
                json.dumps({"id": self.requests, "step": step, **params}), file=self.process.stdin, flush=True
            )
        for line in self.process.stdout:
            # An interrupt may have left an earlier answer unread.
            if (answer := json.loads(line))["id"] == self.requests:
                return answer
        raise Error(f"forklab's recorder ended with code {self.process.wait()}")

    def close(self) -> None:
        self.process.communicate()


@contextlib.contextmanager
def environment(variables: Variables) -> Iterator[None]:
    """Sets variables for a while. One that other code changes meanwhile stays as that left it."""
    before = {name: os.environ.get(name) for name in variables}
    _update(variables)
    try:
        yield
    finally:
        _update({name: value for name, value in before.items() if os.environ.get(name) == variables[name]})


def _update(variables: Variables) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
