"""An agent that keeps notes in SQLite and shows a model those that match a question."""

import json
import sqlite3
import sys
from pathlib import Path
from typing import Any

from openai import OpenAI

Json = dict[str, Any]

client = OpenAI()  # forklab sets its address and a throwaway key


class Agent:
    """One fork's agent. All its memory is in the fork's folder, which forklab copies."""

    def __init__(self, params: Json) -> None:
        self.notes_shown = params["config"].get("notes_shown", 2)
        self.db = sqlite3.connect(Path(params["dir"], "notes.db"), isolation_level=None)
        self.db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5(text, tokenize=porter)")

    def step(self, params: Json) -> Json:
        if params["kind"] == "observe":
            return self.remember(params["text"])
        if params["kind"] == "say":
            return self.answer(params["text"])
        return {}

    def remember(self, text: str) -> Json:
        key = self.db.execute("INSERT INTO notes VALUES (?)", [text]).lastrowid
        return {"state": [{"kind": "note", "key": str(key), "text": text}]}

    def answer(self, question: str) -> Json:
        any_word = " OR ".join('"' + word.replace('"', "") + '"' for word in question.split())
        search = "SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank, rowid LIMIT ?"
        notes = [text for (text,) in self.db.execute(search, [any_word, self.notes_shown])]
        response = client.chat.completions.create(
            model="answer",  # a role: the scenario decides which model serves it
            messages=[
                {"role": "system", "content": "Answer from the notes, in a few words."},
                {"role": "user", "content": "\n".join(["Notes:", *notes, "", question])},
            ],
        )
        events = [{"type": "recalled", "summary": note} for note in notes]
        return {"reply": response.choices[0].message.content, "events": events}


# The protocol loop. Standard output carries the answers, so prints go to standard error.
answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    request = json.loads(line)
    result: Json = {}  # also the answer to `snapshot`: there is no state outside the folder
    if request["method"] == "restore":
        agent = Agent(request["params"])
    elif request["method"] == "step":
        result = agent.step(request["params"])
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), file=answers, flush=True)
