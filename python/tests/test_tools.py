import asyncio
import inspect
import re
import shutil
from pathlib import Path

import forklab
import pytest

SHOP = """
from client import note

class Declined(Exception):
    pass

@forklab.tool
def lookup(order: int) -> dict:
    note("lookup")
    return {"z": (order,), "a": "<é>"}

@forklab.tool
async def refund(order: int) -> str:
    note("refund")
    if order == 8:
        raise Declined("too late")
    return f"refunded {lookup(order)}"

async def step(text, state):
    try:
        return f"{lookup(int(text))} {await refund(order=int(text))}"
    except (Declined, forklab.ToolError) as error:
        return repr(error)

forklab.serve(step)
"""
FOUND = "{'z': (7,), 'a': '<é>'}"


def column(sql):
    return [tuple(row.values()) for row in forklab.open().query(sql).to_pylist()]


def test_outside_forklab_a_tool_is_the_plain_function():
    def refund(order: int, *, why: str = "") -> list:
        """Refund an order."""
        return [order]

    async def lookup(order):
        return order

    recorded = forklab.tool(refund)
    assert recorded(print) == [print]
    assert (inspect.signature(recorded), recorded.__doc__) == (inspect.signature(refund), refund.__doc__)
    assert inspect.iscoroutinefunction(forklab.tool(lookup))
    assert asyncio.run(forklab.tool(lookup)(7)) == 7


def test_a_replay_gives_results_and_exceptions_and_runs_no_body(project):
    project.study(
        SHOP,
        "stimuli: [{say: '7', expect: [{tool_called: {name: refund, arguments: {order: 7}}}]}, {say: '8'}]",
    )
    project.forklab("record", "study.yaml")
    assert project.ran() == ["lookup", "refund", "lookup", "lookup", "refund"]
    assert "2 exact" in project.forklab("check", "study.yaml")
    assert project.ran() == []
    assert column("SELECT reply FROM steps ORDER BY step") == [
        (f"{FOUND} refunded {FOUND}",),
        ("Declined('too late')",),
    ]
    assert column(
        "SELECT name, arguments, result, failed, source FROM tool_uses WHERE step = 2 ORDER BY seq"
    ) == [
        ("lookup", '{"order":8}', '{"z": [8], "a": "<é>"}', False, "recorded"),
        ("refund", '{"order":8}', "Declined: too late", True, "recorded"),
    ]
    assert column("SELECT passed FROM forks") == [(True,)]

    project.study(SHOP, "stimuli: [{say: '9'}, {say: '8'}]")
    assert "approximate" in project.forklab("check", "study.yaml", code=1)
    assert project.ran() == []


def test_variants_share_no_use_and_each_replays_alone(project):
    variants = "{a: {}, b: {config: {n: 1}}, c: {omit: [second]}, d: {inject: [{tool: refund, result: down, failed: true}]}}"
    project.study(
        SHOP, f"stimuli: [{{say: '8'}}, {{id: second, say: '8'}}, {{say: '8'}}]\nvariants: {variants}"
    )
    project.forklab("record", "study.yaml")
    # a and c are one fork until they part.
    assert project.ran().count("refund") == 3 + 3 + 1
    assert column("SELECT DISTINCT reply FROM steps WHERE variant = 'd'") == [("ToolError('down')",)]
    for variant in "ac":
        project.forklab("check", "study.yaml", "--variant", variant)
    assert project.ran() == []


def test_a_use_is_served_only_after_the_same_uses(project):
    project.study(SHOP, "stimuli: [{say: '8'}, {say: '8'}]")
    project.forklab("record", "study.yaml")
    project.ran()
    project.study(SHOP, "stimuli: [{say: '8'}, {say: '7'}, {say: '8'}]")
    project.forklab("record", "study.yaml")
    assert project.ran() == ["lookup", "refund", "lookup", "lookup", "refund"]


def test_uses_run_side_by_side(project):
    project.study(
        """
        @forklab.tool
        async def relay(n):
            if n < 39:
                await done[n + 1].wait()
            done[n].set()
            return n

        async def step(text, state):
            global done
            done = [asyncio.Event() for _ in range(40)]
            return str(sum(await asyncio.gather(*map(relay, range(40)))))

        forklab.serve(step)
        """,
        "stimuli: [{say: go, expect: [{number: 780}]}]",
    )
    project.forklab("record", "study.yaml")
    assert column("SELECT passed FROM forks") == [(True,)]


@pytest.mark.parametrize(
    ("use", "message"),
    [
        ("await wait(print)", r'write @forklab.tool\(ignore=\["seconds"\]\)'),
        ("await wait(0, log=print)", "has no result to record: the type object has no form in JSON"),
        ("await cancelled(wait(100))", "has no result to record: it was"),
    ],
)
def test_what_cannot_be_recorded_fails_the_fork_though_it_is_swallowed(project, use, message):
    project.study(
        f"""
        @forklab.tool(ignore=["log"])
        async def wait(seconds, log=None):
            begun.set()
            await asyncio.sleep(seconds)
            return object()

        async def cancelled(use):
            task = asyncio.ensure_future(use)
            await begun.wait()
            task.cancel()
            await asyncio.wait([task])

        async def step(text, state):
            global begun
            begun = asyncio.Event()
            try:
                {use}
            except Exception:
                pass
            return "fine"

        forklab.serve(step)
        """,
        "stimuli: [{say: go}]",
    )
    with pytest.raises(forklab.Error) as caught:
        forklab.run("study.yaml")
    assert re.search(message, caught.value.run.query("SELECT error FROM forks")["error"][0].as_py())


def test_a_stored_mind_replays_its_uses(project):
    project.study(SHOP, "stimuli: [{say: '7'}]")
    project.forklab("mind", "create", "clerk", "--settings", "study.yaml")
    project.forklab("mind", "send", "clerk", "8")
    project.forklab("mind", "send", "clerk", "8")
    assert len(project.ran()) == 4
    assert "exact" in project.forklab("mind", "replay", "clerk")
    assert project.ran() == []


def test_the_readme_records_compares_and_gates_an_agent_in_ten_lines(project):
    pytest.importorskip("agents")
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    blocks = dict(re.findall(r"`([\w.]+)`[^`\n]*:\n\n```\w+\n(.*?)```", readme, re.DOTALL))
    new_lines = re.findall(r"# new$", blocks["agent.py"], re.MULTILINE) + re.findall(
        ".+", blocks["test_agent.py"]
    )
    assert len(new_lines) <= 10
    project.write("agent.py", blocks["agent.py"])
    project.write("test_agent.py", blocks["test_agent.py"])
    local = "{base_url: '${MOCK}', endpoint: chat, model: %s}"
    project.write("study.yaml", re.sub(r"(\w+)/MODEL-ID", lambda m: local % m[1], blocks["study.yaml"]))
    assert "2 variants" in project.forklab("record", "study.yaml")
    project.asked.clear()
    project.pytest()
    uses = column("SELECT DISTINCT name, result, source FROM tool_uses")
    assert uses == [("refund", "Refunded order 7.", "recorded")]
    project.write("agent.py", blocks["agent.py"].replace("Help", "Hinder"))
    assert "1 failed" in project.pytest(code=1)
    assert project.asked == []


def test_the_kept_recording_and_snapshot_replay(project):
    shutil.copytree(Path(__file__).parent / "testdata" / "kept", "kept")
    assert "3 exact" in project.forklab("check", "kept")
