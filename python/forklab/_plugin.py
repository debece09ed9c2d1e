"""The pytest plugin. A test marked `forklab` has a recording of its own."""

from __future__ import annotations

import contextlib
import fnmatch
import glob
import hashlib
import os
import re
import warnings
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ._errors import Error
from ._recorder import Recorder, environment

MARKER = "forklab(mask=[], ignore=[], models=None, tools=None): record and replay this test's calls"
MENTION = re.compile(rb"""mark\.forklab\b|add_marker\(\s*["']forklab["']""")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("forklab").addoption(
        "--forklab-calls",
        choices=["recorded", "auto", "live"],
        help="answer marked tests from their recordings (the default), record what those lack, or record anew",
    )


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, Any, Any]:
    """Starts before any of the project's code, whose clients read their address when they are made."""
    if not early_config.known_args_namespace.forklab_calls and not _uses_marker(early_config):
        return (yield)
    try:
        recorder = Recorder(early_config.rootpath)
    except Error as error:
        raise pytest.UsageError(str(error)) from None
    early_config.add_cleanup(recorder.close)
    early_config.pluginmanager.register(Recording(recorder), "forklab-recording")
    with environment(recorder.variables):
        return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", MARKER)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("forklab") and not item.config.pluginmanager.has_plugin("forklab-recording"):
        message = "forklab saw this marker only after the tests were imported; pass --forklab-calls recorded"
        pytest.fail(message, pytrace=False)


def _uses_marker(config: pytest.Config) -> bool:
    """Reads the tests without importing them, so that a project which marks none is left as it is."""
    here = config.invocation_params.dir
    named = [here / argument.partition("::")[0] for argument in config.known_args_namespace.file_or_dir]
    roots = [path for path in named if os.path.exists(path)]
    if not roots and here == config.rootpath:
        patterns = [os.path.join(glob.escape(str(here)), path) for path in config.getini("testpaths")]
        roots = [Path(path) for pattern in patterns for path in glob.glob(pattern, recursive=True)]
    for root in roots or [here]:
        for path in [root, *(folder / "conftest.py" for folder in root.parents), *_tests_in(root, config)]:
            with contextlib.suppress(OSError):
                if MENTION.search(path.read_bytes()):
                    return True
    return False


def _tests_in(root: Path, config: pytest.Config) -> Iterator[Path]:
    def matches(name: str, patterns: list[str]) -> bool:
        return any(fnmatch.fnmatch(name, os.path.basename(pattern)) for pattern in patterns)

    wanted = ["conftest.py", *config.getini("python_files")]
    skipped = [pattern for pattern in config.getini("norecursedirs") if "/" not in pattern]
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if "pyvenv.cfg" not in files and not matches(name, skipped)]
        yield from (Path(folder, name) for name in files if matches(name, wanted))


def _recording_of(item: pytest.Item) -> Path:
    inside_file = [node for node in item.listchain() if isinstance(node, pytest.Class | pytest.Item)]
    name = ".".join(node.name for node in inside_file)
    # Parameters may hold anything, and may differ only in case.
    if not re.fullmatch(r"[\w.]{1,100}", name, re.ASCII):
        digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()
        name = re.sub(r"[^\w.]+", "-", name, flags=re.ASCII)[:100].strip("-") + "-" + digest[:10]
    return item.path.with_suffix(".recordings") / f"{name}.jsonl"


def _settings_of(item: pytest.Item) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for marker in reversed(list(item.iter_markers("forklab"))):
        if marker.args or set(marker.kwargs) - {"mask", "ignore", "models", "tools"}:
            pytest.fail("the marker forklab takes only mask=, ignore=, models= and tools=", pytrace=False)
        given.update(marker.kwargs)
    settings: dict[str, Any] = {"recording": str(_recording_of(item))}
    for name, value in given.items():
        if name in ("models", "tools"):
            settings[name] = str(item.path.parent / value) if value else ""
        else:
            settings[name] = [value] if isinstance(value, str) else [str(entry) for entry in value]
    return settings


class Recording:
    """The hooks of a session that has marked tests."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        # This is set while a marked test runs, from its setup to its teardown.
        self.during_test: contextlib.ExitStack | None = None
        self.has_passed = False
        self.has_failed = False

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        with environment(self.recorder.variables):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None, Any, Any]:
        """A fixture that an unmarked test sets up may hand its client to a marked one."""
        is_shared = fixturedef.scope != "function" and self.during_test is None
        with environment(self.recorder.variables if is_shared else {}):
            return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not item.get_closest_marker("forklab"):
            return
        calls = item.config.getoption("forklab_calls") or "recorded"
        begun = self.recorder.ask("begin", calls=calls, **_settings_of(item))
        if begun["failure"]:
            pytest.fail(begun["failure"], pytrace=False)
        self.has_passed = False
        self.has_failed = False
        self.during_test = contextlib.ExitStack()
        self.during_test.enter_context(environment(begun["variables"]))

    # Outermost, so that neither xfail nor a skip can hide a miss.
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, Any]:
        report = yield
        if self.during_test is None:
            return report
        self.has_failed |= report.failed
        if report.when == "teardown":
            self.end(item, report)
        elif report.when == "call" or not report.passed:
            self.has_passed = report.passed or hasattr(report, "wasxfail") and report.when == "call"
            self.has_failed |= _fail(report, self.recorder.ask("judge")["failure"])
        return report

    def end(self, item: pytest.Item, report: pytest.TestReport) -> None:
        assert self.during_test
        self.during_test.close()
        self.during_test = None
        ended = self.recorder.ask("end", whole=self.has_passed and not self.has_failed)
        # What the test was already told is not said twice.
        _fail(report, ended["failure"])
        for text in ended["warnings"] or []:
            item.ihook.pytest_warning_recorded.call_historic(
                kwargs={
                    "warning_message": _warning(item, text),
                    "when": "runtest",
                    "nodeid": item.nodeid,
                    "location": None,
                }
            )


def _warning(item: pytest.Item, text: str) -> warnings.WarningMessage:
    """Is made by hand, since -W error would turn one that is issued here into a crash of pytest."""
    line = (item.location[1] or 0) + 1
    return warnings.WarningMessage(pytest.PytestWarning(text), pytest.PytestWarning, str(item.path), line)


def _fail(report: pytest.TestReport, failure: str) -> bool:
    if not failure:
        return False
    if report.failed:
        report.sections.append(("forklab", failure))
    else:
        report.outcome = "failed"
        report.longrepr = failure
        vars(report).pop("wasxfail", None)
    return True
