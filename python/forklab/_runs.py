"""Runs, through the binary's JSON and Parquet."""

from __future__ import annotations

import contextlib
import html
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

from ._binary import find_binary
from ._errors import Error
from ._progress import Progress

if TYPE_CHECKING:
    import pyarrow

StrPath = str | os.PathLike[str]


class Run:
    """One execution of a scenario. `forklab.run` and `forklab.open` return it."""

    __module__ = "forklab"

    def __init__(self, id: str, dir: Path) -> None:
        self.id = id
        self.dir = dir

    def query(self, sql: str) -> pyarrow.Table:
        """Runs DuckDB's SQL over the run's tables and views."""
        import pyarrow
        import pyarrow.parquet

        result = _output("query", f"--run={self.dir}", "--format=parquet", "--", sql)
        return pyarrow.parquet.ParquetFile(pyarrow.BufferReader(result)).read()

    def report(self, format: Literal["text", "markdown", "json", "html"] = "text") -> str:
        return _output("report", f"--format={format}", "--", str(self.dir)).decode()

    def __repr__(self) -> str:
        return f"forklab.open({str(self.dir)!r})"

    def __str__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        frame = 'title="forklab report" sandbox="allow-scripts" style="width:100%;height:720px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.report("html"))}"></iframe>'


def run(
    path: StrPath,
    *,
    calls: Literal["auto", "live", "recorded"] = "auto",
    variants: Iterable[str] = (),
    trials: int | None = None,
    min_pass: float | None = None,
    store: StrPath | None = None,
    **flags: Any,
) -> Run:
    """Runs one scenario, as `forklab run` does. Each keyword is one of that command's flags.

    It raises Error unless every fork finished, and met `min_pass` if that is given.
    """
    for name in {"dry_run", "format"} & set(flags):
        raise TypeError(f"forklab.run returns a run, so it takes no {name}")
    store = _store(store)
    options = _flags(calls=calls, variant=variants, trials=trials, min_pass=min_pass, store=store)
    _require_one_scenario(path)
    ended = _Command("run", "--format=json", *options, *_flags(**flags), "--", os.fspath(path))
    found = _run_in(ended.output, store) if ended.output else None
    if ended.was_interrupted:
        if found:
            print(f"To go on: forklab resume {found.dir}", file=sys.stderr)
        raise KeyboardInterrupt
    if found is None:
        raise Error(ended.message)
    if ended.code != 0:
        raise Error(f"{ended.notes}\n{found.report()}".strip(), found)
    sys.stderr.write(ended.notes)
    return found


def open(run: StrPath = "latest", *, store: StrPath | None = None) -> Run:
    """Finds a stored run by its id or a part of that, its scenario's name, or its folder."""
    store = _store(store)
    found = _run_in(_output("report", "--format=json", f"--store={store}", "--", os.fspath(run)), store)
    if Path(run, "manifest.json").exists():
        found.dir = Path(run).absolute()
    return found


def _store(store: StrPath | None) -> Path:
    return Path(store or os.environ.get("FORKLAB_STORE") or ".forklab").absolute()


def _run_in(report: bytes, store: Path) -> Run:
    id = json.loads(report)["run"]
    return Run(id, store / "runs" / id)


def _require_one_scenario(path: StrPath) -> None:
    if os.path.isdir(path):
        listed = _output("validate", "--", os.fspath(path)).decode()
        names = re.findall(r"^(\S.*): ok \(", listed, re.MULTILINE)
        if len(names) > 1:
            raise Error(f"{path} holds {len(names)} scenarios; name one, such as {names[0]}")


def _flags(**options: Any) -> list[str]:
    flags = []
    for name, given in options.items():
        values = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        flags += [f"--{name.replace('_', '-')}={value}" for value in values if value is not None]
    return flags


def _output(*arguments: str) -> bytes:
    ended = _Command(*arguments)
    if ended.was_interrupted:
        raise KeyboardInterrupt
    if ended.code != 0:
        raise Error(ended.message)
    sys.stderr.write(ended.notes)
    return ended.output


class _Command:
    """Runs the binary to its end, and shows its progress."""

    def __init__(self, *arguments: str) -> None:
        self.notes = ""
        self.was_interrupted = False
        # A scenario's `python3` is then this one, in a notebook too.
        search = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
        environment = {**os.environ, "PATH": search, "FORKLAB_PROGRESS_EVERY": "1s"}
        with (
            tempfile.TemporaryFile() as output,
            # In a session of its own it gets one interrupt, from here. A second would kill it.
            subprocess.Popen(
                [find_binary(), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env=environment,
                start_new_session=True,
            ) as process,
        ):
            self.code = self._follow(process)
            output.seek(0)
            self.output = output.read()

    @property
    def message(self) -> str:
        return self.notes.strip().removeprefix("forklab: ") or f"forklab ended with code {self.code}"

    def _follow(self, process: subprocess.Popen[bytes]) -> int:
        assert process.stderr
        with contextlib.closing(Progress()) as progress:
            try:
                self._relay(process.stderr, progress)
            except KeyboardInterrupt:
                self.was_interrupted = True
                self._stop(process, process.stderr, progress)
            except BaseException:
                self._stop(process, process.stderr, progress)
                raise
        return process.wait()

    def _stop(self, process: subprocess.Popen[bytes], said: IO[bytes], progress: Progress) -> None:
        process.send_signal(signal.SIGINT)
        try:
            self._relay(said, progress)
        except BaseException:
            process.kill()
            raise

    def _relay(self, said: IO[bytes], progress: Progress) -> None:
        for raw in said:
            line = raw.decode(errors="replace")
            if not progress.show(line):
                self.notes += line
