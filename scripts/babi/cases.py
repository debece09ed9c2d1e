"""Turn a bAbI task file into a forklab case table, one story a row.

Usage: python3 cases.py qa1_single-supporting-fact_test.txt > cases.jsonl
"""

import json
import sys
from pathlib import Path


def main() -> None:
    stories: list[list[object]] = []
    for line in Path(sys.argv[1]).read_text(encoding="utf-8").splitlines():
        number, _, text = line.partition(" ")
        if number == "1":
            stories.append([])
        if "\t" in text:
            question, answer, _ = text.split("\t")
            stories[-1].append({"say": question.strip(), "expect": [{"word": answer}]})
        else:
            stories[-1].append(text)
    for index, story in enumerate(stories, 1):
        print(json.dumps({"id": f"story-{index}", "story": story}))


if __name__ == "__main__":
    main()
