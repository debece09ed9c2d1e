"""Builds the binary, and puts it in the wheel as a script."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging import tags

ROOT = Path(__file__).parent.parent
IS_CLONE = (ROOT / ".git").exists() and shutil.which("git") is not None


def git(*arguments: str) -> str:
    environment = {**os.environ, "TZ": "UTC"}
    return subprocess.check_output(["git", *arguments], cwd=ROOT, env=environment, text=True).strip()


def version() -> str:
    """Names the commit as the binary does, in Python's spelling: by its tag, or by its time and hash."""
    if not IS_CLONE:
        return "0.0.0.dev0"
    is_dirty = bool(git("status", "--porcelain"))
    for tag in git("tag", "--points-at", "HEAD", "--sort=-version:refname").split():
        if re.fullmatch(r"v\d+\.\d+\.\d+(-(alpha|beta|rc)\.?\d+)?", tag):
            return tag[1:] + "+dirty" * is_dirty
    time, commit = git("log", "-1", "--format=%cd %H", "--date=format-local:%Y%m%d%H%M%S").split()[-2:]
    return f"0.0.0.dev{time}+g{commit[:12]}" + ".dirty" * is_dirty


class Binary(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        # scripts/package.sh has built it already.
        if prefix := os.environ.get("FORKLAB_PREBUILT"):
            binary = f"{prefix}/bin/forklab"
            build_data["extra_metadata"][f"{prefix}/share/doc/forklab/copyright"] = "copyright"
        else:
            binary = f"{self.scratch.name}/forklab"
            self.compile(binary)
        build_data["shared_scripts"][binary] = "forklab"
        build_data["pure_python"] = False
        # The binary needs this machine's C library or a later one, which a manylinux tag tells pip.
        platforms = list(tags.platform_tags())
        build_data["tag"] = "py3-none-" + next((p for p in platforms if "manylinux" in p), platforms[0])

    def compile(self, binary: str) -> None:
        if not shutil.which("go"):
            raise SystemExit("forklab is built with Go and a C compiler, and `go` is not on PATH")
        flags = [f"-buildvcs={IS_CLONE}".lower(), "-trimpath", "-ldflags=-s -w"]
        environment = {**os.environ, "CGO_ENABLED": "1"}
        subprocess.run(
            ["go", "build", *flags, "-o", binary, "./cmd/forklab"], cwd=ROOT, env=environment, check=True
        )

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
