"""Experiments on stateful LLM agents. The work is done by the `forklab` binary."""

from ._errors import Error, ToolError
from ._fork import fork
from ._runs import Run, open, run
from ._serve import serve, serve_scorer
from ._tools import tool

__all__ = ["Error", "Run", "ToolError", "fork", "open", "run", "serve", "serve_scorer", "tool"]
