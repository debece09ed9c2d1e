from pathlib import Path

import pytest

SUITE = """
import forklab, pytest
from client import ask, note

pytestmark = pytest.mark.forklab

@pytest.fixture
def anyio_backend():
    return "asyncio"

@pytest.fixture
def around():
    yield ask("before")
    ask("after")

@forklab.tool
async def refund(order):
    note("refund")
    raise KeyError(order)

@pytest.mark.parametrize("text", ["a/b", "a:b", "A:b", "../" * 200])
def test_each(text):
    assert ask(text) == "m heard " + text

class TestShop:
    @pytest.mark.anyio
    async def test_async(self, around):
        with pytest.raises(KeyError):
            await refund(7)
"""


def recordings():
    return {path.name: path.read_bytes() for path in Path().rglob("*.recordings/*")}


def test_each_test_has_its_own_recording_and_replays_with_no_key(project, monkeypatch):
    project.write("tests/test_shop.py", SUITE)
    assert "has no recording" in project.pytest(code=1)
    assert (project.asked, project.ran(), recordings()) == ([], [], {})

    project.pytest("--forklab-calls", "auto", "-n", "2")
    made = recordings()
    assert (len(project.asked), project.ran(), len(made)) == (6, ["refund"], 5)
    assert len({name.lower() for name in made}) == 5
    assert project.server.keys == {"Bearer the-real-key-of-the-mock"}
    project.pytest("--forklab-calls", "auto")
    assert len(project.asked) == 6
    project.pytest("--forklab-calls", "live", "-k", "async")
    assert (len(project.asked), project.ran()) == (8, ["refund"])

    made = recordings()
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert "5 passed" in project.pytest("-n", "2", "-W", "error")
    assert "1 passed" in project.pytest("tests/test_shop.py::TestShop")
    assert (len(project.asked), project.ran(), recordings()) == (8, [], made)


def test_the_official_client_made_at_import_serves_one_event_loop_after_another(project):
    pytest.importorskip("openai")
    project.write(
        "test_official.py",
        """
        import asyncio, openai, pytest

        client = openai.AsyncOpenAI()

        async def ask(text):
            answer = await client.chat.completions.create(model="m", messages=[{"role": "user", "content": text}])
            return answer.choices[0].message.content

        @pytest.mark.forklab
        @pytest.mark.parametrize("text", "abcd")
        def test_it(text):
            assert asyncio.run(ask(text)) == "m heard " + text
        """,
    )
    project.pytest("--forklab-calls", "auto")
    project.pytest()
    project.pytest("test_official.py::test_it[c]")
    assert project.asked == list("abcd")


def test_nothing_hides_a_miss(project):
    suite = """
    import contextlib, pytest
    from client import ask

    pytestmark = pytest.mark.forklab

    def quietly():
        with contextlib.suppress(Exception):
            return ask("WORD")

    @pytest.fixture
    def last():
        yield
        quietly()

    def test_swallowed(): quietly()
    def test_skipped(): quietly() or pytest.skip()
    @pytest.mark.xfail
    def test_expected(): assert quietly()
    def test_teardown(last): pass
    """
    project.write("test_quiet.py", suite)
    project.pytest("--forklab-calls", "auto")
    project.write("test_quiet.py", suite.replace("WORD", "OTHER"))
    output = project.pytest(code=1)
    assert "3 failed, 1 passed, 1 error" in output
    assert "missed the recording" in output
    assert len(project.asked) == 4


def test_calls_left_over_fail_until_they_are_dropped(project):
    suite = (
        "import pytest\nfrom client import ask\n@pytest.mark.forklab(mask=r'#\\d')\ndef test_it():\n    %s"
    )
    project.write("test_it.py", suite % "ask('a #1'); ask('b')")
    project.pytest("--forklab-calls", "auto")
    project.write("test_it.py", suite % "ask('a #2'); assert False")
    project.pytest("--forklab-calls", "auto", code=1)
    project.write("test_it.py", suite % "ask('a #3')")
    assert "left 1 of the calls" in project.pytest(code=1)
    project.pytest("--forklab-calls", "auto")
    project.pytest()
    assert project.asked == ["a #1", "b"]


def test_unmarked_tests_are_not_recorded(project):
    project.write("conftest.py", "import client")
    project.write(
        "test_mixed.py",
        """
        import forklab, os, pytest
        from client import ask, note

        @pytest.fixture(scope="session")
        def address():
            return os.environ["OPENAI_BASE_URL"]

        def test_unmarked(address):
            assert os.environ["OPENAI_BASE_URL"] == os.environ["MOCK"]
            assert ask("live") == "m heard live"
            forklab.tool(note)("plain")

        @pytest.mark.forklab
        def test_marked(address):
            assert address == os.environ["OPENAI_BASE_URL"] != os.environ["MOCK"]
        """,
    )
    assert "no call of this test reached the recorder" in project.pytest()
    assert (project.asked, project.ran(), recordings()) == (["live"], ["plain"], {})


def test_a_project_without_the_marker_is_left_as_it_is(project):
    project.write(
        "test_plain.py", "import client, os\ndef test_it(): assert client.URL == os.environ['MOCK']"
    )
    project.pytest()
    project.write("marks.py", "import pytest\nrecorded = pytest.mark.forklab")
    project.write("test_plain.py", "import marks\n@marks.recorded\ndef test_it(): pass")
    assert "pass --forklab-calls recorded" in project.pytest(code=1)
    project.pytest("--forklab-calls", "recorded")


def test_the_key_may_be_in_a_dot_env_file(project, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    project.write(".env", "OPENAI_API_KEY=the-key-from-the-file")
    project.write("test_it.py", "import pytest, client\n@pytest.mark.forklab\ndef test_it(): client.ask('a')")
    project.pytest("--forklab-calls", "live")
    assert project.server.keys == {"Bearer the-key-from-the-file"}
