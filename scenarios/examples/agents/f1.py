"""Scores the last reply by token F1 against the case's `answer`."""

import json
import re
import sys
from collections import Counter
from typing import Any

ARTICLES = {"a", "an", "the"}


def tokens(text: str) -> Counter[str]:
    return Counter(word for word in re.findall(r"\w+", text.lower()) if word not in ARTICLES)


def score(params: dict[str, Any]) -> dict[str, Any]:
    reply = [step["reply"] for step in params["transcript"] if step["kind"] == "say"][-1]
    said, wanted = tokens(reply), tokens(str(params["case"]["answer"]))
    shared = (said & wanted).total()
    f1 = 2 * shared / (said.total() + wanted.total()) if shared else 0
    reason = f"{shared} shared of {said.total()} said and {wanted.total()} wanted"
    return {"score": f1, "passed": f1 >= 0.5, "reason": reason}


for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": score(request["params"])}), flush=True)
