from __future__ import annotations

import re
from datetime import datetime
from pathlib import Path
from typing import Any

from ._errors import Error


class Fork:
    """The fork that is running. One process serves many in turn, so read it anew in each step."""

    def __init__(self) -> None:
        self._params: dict[str, Any] = {}

    def _get(self, name: str) -> Any:
        if not self._params:
            raise Error(f"forklab.fork.{name} is known only inside the function that forklab.serve calls")
        return self._params[name]

    @property
    def dir(self) -> Path:
        """The fork's own folder. Its files are saved and restored."""
        return Path(self._get("dir"))

    @property
    def config(self) -> dict[str, Any]:
        """The variant's `config`."""
        return self._get("config")

    @property
    def personality(self) -> Any:
        """The variant's `personality`, or None."""
        return self._get("personality")

    @property
    def seed(self) -> int:
        """Differs between cases and trials, and never between variants."""
        return self._get("seed")

    @property
    def now(self) -> datetime:
        """The virtual time, in UTC."""
        # Python 3.10 reads neither a Z nor any number of decimals.
        whole, decimals = re.findall(r"(.{19})\.?(\d*)", self._get("now"))[0]
        return datetime.fromisoformat(f"{whole}.{decimals[:6]:0<6}+00:00")


fork = Fork()
