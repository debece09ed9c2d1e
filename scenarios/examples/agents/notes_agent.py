"""An agent that keeps notes in SQLite and shows a model those that match a question."""

import sqlite3
from contextlib import closing
from typing import Any

import forklab
from openai import OpenAI

Json = dict[str, Any]

client = OpenAI()  # forklab sets its address and a throwaway key


def step(text: str, state: Json, kind: str) -> Json:
    # All its memory is in the fork's folder, which forklab copies. Smaller things can go in `state`.
    with closing(sqlite3.connect(forklab.fork.dir / "notes.db", isolation_level=None)) as db:
        db.execute("CREATE VIRTUAL TABLE IF NOT EXISTS notes USING fts5(text, tokenize=porter)")
        if kind == "observe":
            return remember(db, text)
        if kind == "say":
            return answer(db, text)
        return {}


def remember(db: sqlite3.Connection, text: str) -> Json:
    key = db.execute("INSERT INTO notes VALUES (?)", [text]).lastrowid
    return {"state": [{"kind": "note", "key": str(key), "text": text}]}


def answer(db: sqlite3.Connection, question: str) -> Json:
    any_word = " OR ".join('"' + word.replace('"', "") + '"' for word in question.split())
    search = "SELECT text FROM notes WHERE notes MATCH ? ORDER BY rank, rowid LIMIT ?"
    notes = [text for (text,) in db.execute(search, [any_word, forklab.fork.config.get("notes_shown", 2)])]
    response = client.chat.completions.create(
        model="answer",  # a role: the scenario decides which model serves it
        messages=[
            {"role": "system", "content": "Answer from the notes, in a few words."},
            {"role": "user", "content": "\n".join(["Notes:", *notes, "", question])},
        ],
    )
    events = [{"type": "recalled", "summary": note} for note in notes]
    return {"reply": response.choices[0].message.content, "events": events}


forklab.serve(step)
