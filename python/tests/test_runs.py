import html
import json
import signal
import subprocess
import sys
from pathlib import Path

import forklab
import pytest

CHAT = """
models: {m: {base_url: '${MOCK}', model: m}}
stimuli: [{say: "<b>hi</b>", expect: [{word: "%s"}]}]
variants: {a: {}, b: {config: {system: Be brief.}}}
"""


def test_a_run_is_queried_shown_and_found_again(project, monkeypatch):
    project.write("chat.yaml", CHAT % "heard")
    run = forklab.run(".", trials=2, variants=["b"], min_pass=1, store="kept", max_calls=None)
    assert run.query("-- all\nSELECT variant, trial, passed FROM forks ORDER BY trial").to_pydict() == {
        "variant": ["b", "b"],
        "trial": [1, 2],
        "passed": [True, True],
    }
    assert run.query("SELECT score FROM forks WHERE false").column_names == ["score"]
    frame = run._repr_html_()
    assert frame.count("<") == 2
    assert run.report("html") in html.unescape(frame)
    for found in (forklab.open(store="kept"), forklab.open("chat", store="kept"), forklab.open(run.dir)):
        assert (found.id, found.dir) == (run.id, run.dir)
    monkeypatch.chdir("/")
    assert run.id in str(run)


def test_failures_have_forklabs_message(project):
    project.write("chat.yaml", CHAT % "absent")
    project.write("other.yaml", "stimuli: [{sya: hi}]")
    with pytest.raises(forklab.Error, match="other.yaml:1.*sya"):
        forklab.run("other.yaml")
    with pytest.raises(forklab.Error, match='^there is no run "nope"'):
        forklab.open("nope")
    with pytest.raises(forklab.Error, match="does not meet --min-pass") as caught:
        forklab.run("chat.yaml", min_pass=0.5)
    with pytest.raises(forklab.Error, match="no_such_table"):
        caught.value.run.query("FROM no_such_table")
    project.write("other.yaml", CHAT % "heard")
    with pytest.raises(forklab.Error, match="holds 2 scenarios"):
        forklab.run(".")


def test_a_long_run_shows_progress_and_an_interrupt_stops_it_cleanly(project):
    agent = "import time\nforklab.serve(lambda text, state: time.sleep(0.2) or 'ok')"
    project.study(agent, "trials: 5000\nstimuli: [{say: hi}]")
    script = "import forklab, signal; signal.signal(2, signal.default_int_handler); forklab.run('study.yaml', jobs=1)"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        progress = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert progress.endswith("/5000 forks\n")
    assert "forklab resume" in rest
    assert rest.endswith("KeyboardInterrupt\n")
    assert json.loads(Path(forklab.open().dir, "manifest.json").read_text())["status"] == "stopped"
