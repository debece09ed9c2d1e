import shutil

import forklab
import pytest


def replies(run):
    rows = run.query("SELECT reply FROM steps WHERE kind = 'say' ORDER BY variant, case_id, trial, step")
    return rows["reply"].to_pylist()


@pytest.mark.parametrize("keyword", ["def", "async def"])
def test_state_survives_a_restart_and_reaches_no_other_fork(project, keyword, monkeypatch):
    # The binary lends the package.
    monkeypatch.delenv("PYTHONPATH", raising=False)
    project.study(
        f"""
        import subprocess
        print("loading")

        {keyword} step(text, state):
            print("printed")
            subprocess.run("cat; echo from a child", shell=True)
            state[str(-len(state))] = (text, 1.0, 2**70)
            return repr(state)

        forklab.serve(step)
        """,
        "trials: 2\nstimuli: [{observe: a}, {wait: 1h}, {observe: b}, {restart: true}, {say: c}]",
    )
    state = {"0": ("a", 1.0, 2**70), "-1": ("b", 1.0, 2**70), "-2": ("c", 1.0, 2**70)}
    assert replies(forklab.run("study.yaml", jobs=1)) == [repr(state)] * 2


def test_a_step_takes_the_history_and_images_that_it_names(project):
    scenario = """
        stimuli:
          - history: [{role: user, content: hi}]
          - say: {text: a, image: "https://example.com/a.png"}
          - say: b
        """
    project.study(
        """
        def step(text, state, messages, images):
            if messages is not None:
                state["log"] = messages
                return None
            return f"{state['log'][0]['content']} {text} {images}"

        forklab.serve(step)
        """,
        scenario,
    )
    assert replies(forklab.run("study.yaml")) == ["hi a ['https://example.com/a.png']", "hi b None"]

    project.study("forklab.serve(lambda text, state, kind: text)", scenario)
    assert "a parameter `messages`" in project.forklab("run", "study.yaml", code=3)


def test_the_fork_is_the_running_one(project):
    project.study(
        """
        def step(text, state, kind):
            fork = forklab.fork
            began = state.setdefault("began", fork.now)
            with open(fork.dir / "kinds", "a") as kinds:
                kinds.write(kind + " ")
            return f"{fork.config['n']} {(fork.dir / 'kinds').read_text()}{(fork.now - began).seconds // 3600} {fork.seed}"

        forklab.serve(step)
        """,
        """
        stimuli: [{observe: a}, {wait: 2h}, {say: b}]
        variants: {a: {config: {n: 1}}, b: {config: {n: 2}}}
        """,
    )
    a, b = replies(forklab.run("study.yaml"))
    seed = int(a.split()[-1])
    assert (a, b) == (f"1 observe wait say 2 {seed}", f"2 observe wait say 2 {seed}")


@pytest.mark.parametrize("command", ["[python3, shop/__main__.py]", "[python3, -m, shop]"])
def test_what_is_printed_before_the_import_goes_to_standard_error(project, command):
    project.write(
        "shop/__main__.py",
        """
        print("{}")
        print("loading", end="")
        import forklab as lab
        lab.serve(lambda text, state: print(" stepping") or text)
        """,
    )
    project.write("study.yaml", f"mind: {{command: {command}}}\nstimuli: [{{say: a}}]")
    run = forklab.run("study.yaml")
    assert replies(run) == ["a"]
    printed = run.query("SELECT text FROM stderr")["text"].to_pylist()
    assert "".join(printed).split() == ["{}", "loading", "stepping"]


@pytest.mark.skipif(not shutil.which("bwrap"), reason="this test needs bubblewrap")
def test_the_package_and_its_tools_work_in_the_sandbox(project):
    agent = "import forklab, os\nhere = forklab.tool(lambda: os.environ['HOME'])\nforklab.serve(lambda *_: here())"
    project.write("agent.py", agent)
    project.write("study.yaml", "mind: {command: [python3, agent.py], sandbox: true}\nstimuli: [{say: a}]")
    rows = forklab.run("study.yaml").query("SELECT result, source FROM tool_uses").to_pylist()
    assert rows == [{"result": "/home/agent", "source": "live"}]


def test_there_is_no_fork_outside_a_step():
    with pytest.raises(forklab.Error, match="forklab.fork.dir is known only"):
        _ = forklab.fork.dir


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {}[text]", "KeyError: 'a'"),
        ("return 7", "the step returned the type int"),
        ("state['f'] = print", "the state cannot be saved"),
    ],
)
def test_a_mistake_fails_the_fork_and_is_named(project, body, message):
    project.study(
        f"def step(text, state):\n    {body}\nforklab.serve(step)", "stimuli: [{say: a}, {restart: true}]"
    )
    with pytest.raises(forklab.Error, match=message):
        forklab.run("study.yaml")


@pytest.mark.parametrize(
    ("scorer", "score"),
    [
        ("def score(reply, case): return reply == 'm heard ' + case['q']", 1),
        ("async def score(transcript): return len(transcript) / 4", 0.25),
        ("def score(everything): return {'score': len(everything['case']['q']) / 4}", 0.5),
    ],
)
def test_a_scorer_gets_what_it_names(project, scorer, score):
    project.study(
        "forklab.serve(lambda text, state: ask(text))",
        "cases: [{q: hi}]\nstimuli: [{say: '{{q}}'}]\nexpect: [{command: [python3, score.py]}]",
    )
    project.write("score.py", f"import forklab\nprint('loading')\n{scorer}\nforklab.serve_scorer(score)")
    assert forklab.run("study.yaml").query("SELECT score FROM forks")["score"].to_pylist() == [score]
