"""Scores the last reply by token F1 against the case's `answer`."""

import re
from collections import Counter
from typing import Any

import forklab

ARTICLES = {"a", "an", "the"}


def tokens(text: str) -> Counter[str]:
    return Counter(word for word in re.findall(r"\w+", text.lower()) if word not in ARTICLES)


def score(reply: str, case: dict[str, Any]) -> dict[str, Any]:
    said, wanted = tokens(reply), tokens(str(case["answer"]))
    shared = (said & wanted).total()
    f1 = 2 * shared / (said.total() + wanted.total()) if shared else 0
    reason = f"{shared} shared of {said.total()} said and {wanted.total()} wanted"
    return {"score": f1, "passed": f1 >= 0.5, "reason": reason}


forklab.serve_scorer(score)
