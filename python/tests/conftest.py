"""These tests need `forklab` on PATH. Each runs it in a folder of its own, against a mock model."""

import json
import os
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path

import pytest

IS_INSTALLED = bool(metadata.entry_points(group="pytest11", name="forklab"))

# As the vendors' clients do, it reads its address and key when it is made, which here is at import.
CLIENT = """
import json, os, urllib.request

URL, KEY = os.environ["OPENAI_BASE_URL"], os.environ["OPENAI_API_KEY"]

def ask(text):
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
    request = urllib.request.Request(URL + "/chat/completions", body, {"Authorization": "Bearer " + KEY})
    return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
"""


class Model(BaseHTTPRequestHandler):
    """Repeats the last message. Where it is offered tools, it first calls one with the order 7."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        last = request["messages"][-1]
        self.server.asked.append(last["content"])
        self.server.keys.add(self.headers["Authorization"])
        message = {"role": "assistant", "content": f"{request['model']} heard {last['content']}"}
        if request.get("tools") and last["role"] != "tool":
            function = {"name": request["tools"][0]["function"]["name"], "arguments": '{"order": 7}'}
            message = {
                "role": "assistant",
                "tool_calls": [{"id": "c1", "type": "function", "function": function}],
            }
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "stop" if "content" in message else "tool_calls",
        }
        usage = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}
        answer = {
            "id": "1",
            "object": "chat.completion",
            "model": request["model"],
            "choices": [choice],
            "usage": usage,
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


class Project:
    def __init__(self, server):
        self.server = server
        self.asked = server.asked

    def write(self, name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(textwrap.dedent(text))

    def study(self, agent, scenario):
        self.write("agent.py", "import asyncio, forklab\nfrom client import ask\n" + textwrap.dedent(agent))
        head = "mind: {command: [python3, agent.py]}\nmodels: {m: {base_url: '${MOCK}', model: m}}\n"
        self.write("study.yaml", head + textwrap.dedent(scenario))

    def command(self, *command, code=0):
        ended = subprocess.run(
            command, check=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300
        )
        assert ended.returncode == code, ended.stdout
        return ended.stdout

    def forklab(self, *arguments, code=0):
        return self.command("forklab", *arguments, code=code)

    def pytest(self, *arguments, code=0):
        plugins = [] if IS_INSTALLED else ["-pforklab._plugin", "-pxdist", "-panyio"]
        return self.command(sys.executable, "-m", "pytest", *plugins, *arguments, code=code)

    def ran(self):
        """Returns, and forgets, what tools have appended to the file `ran`."""
        Path("ran").touch()
        lines = Path("ran").read_text().split()
        Path("ran").unlink()
        return lines


@pytest.fixture
def project(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    server.asked = []
    server.keys = set()
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORKLAB_STORE", raising=False)
    if not IS_INSTALLED:
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
        # The plugins of the agents' frameworks take seconds to load.
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("OPENAI_API_KEY", "the-real-key-of-the-mock")
    for name in ("MOCK", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}/v1")
    project = Project(server)
    project.write(
        "client.py",
        CLIENT + '\ndef note(word):\n    with open("ran", "a") as file:\n        file.write(f"{word}\\n")\n',
    )
    yield project
    server.shutdown()
    server.server_close()
