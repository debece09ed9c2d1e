import collections
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import subprocess
import threading
import typing
import uuid

import forklab
import pydantic
import pytest
from forklab import _raised, _values


class Colour(str, enum.Enum):
    RED = "red"


class Point(typing.NamedTuple):
    x: int
    y: int


@dataclasses.dataclass(frozen=True, slots=True)
class Line:
    start: Point
    colour: Colour


class Order(pydantic.BaseModel):
    number: int = pydantic.Field(alias="id")
    lines: list[Line] = []


class Declined(Exception):
    def __init__(self, order, *, why):
        super().__init__(f"order {order}: {why}")
        self.order = order
        self.lock = threading.Lock()


class Wordy(Exception):
    def __init__(self):
        self.lock = threading.Lock()

    def __str__(self):
        return f"locked: {self.lock.locked()}"


def stored(data):
    return json.loads(json.dumps(data, allow_nan=False))


@pytest.mark.parametrize(
    "value",
    [
        {"b": [1, 1.0, True, None, 2**70], "a": "é\udc80"},
        {1: (2, 3), "$type": {4}},
        {"$type": "tuple", "value": []},
        [float("inf"), b"\xff", decimal.Decimal("1.10"), uuid.UUID(int=7), pathlib.Path("a/b")],
        [
            datetime.datetime(2020, 1, 2, tzinfo=datetime.timezone.utc),
            datetime.date.min,
            datetime.timedelta(1, 2),
        ],
        collections.Counter("aab"),
        Order(id=7, lines=[Line(Point(1, 2), Colour.RED)]),
    ],
    ids=ascii,
)
def test_a_value_comes_back_the_same(value):
    again = _values.decode(stored(_values.encode(value)))
    assert again == value
    assert repr(again) == repr(value)


def test_a_class_that_a_function_defines_is_found():
    @dataclasses.dataclass
    class Local:
        n: int

    assert _values.decode(stored(_values.encode(Local(1)))) == Local(1)


def test_arguments_are_written_without_types():
    order = Order(id=7, lines=[Line(Point(1, 2), Colour.RED)])
    assert _values.plain(order) == {"number": 7, "lines": [{"start": [1, 2], "colour": "red"}]}


def test_what_json_cannot_hold_is_refused():
    loop = []
    loop.append(loop)
    for value in (loop, {"a": threading.Lock()}):
        for write in (_values.encode, _values.plain):
            with pytest.raises(_values.Unwritable):
                write(value)


@pytest.mark.parametrize("name", ["subprocess:CompletedProcess", "builtins:print", "not_loaded:Thing"])
def test_reading_makes_only_data(name):
    with pytest.raises(forklab.Error, match=name):
        _values.decode({"$type": name, "value": {}})


def raised_by(function):
    with pytest.raises(Exception) as caught:
        function()
    return caught.value


@pytest.mark.parametrize(
    "error",
    [
        KeyError("k"),
        raised_by(lambda: pathlib.Path("/no/such/file").read_text()),
        raised_by(lambda: b"\xff".decode()),
        raised_by(lambda: json.loads("{")),
        subprocess.CalledProcessError(2, ["ls"]),
        Declined(7, why="late"),
        Wordy(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_exception_comes_back_with_its_class_and_text(error):
    again = _raised.rebuild(stored(_raised.describe(error)))
    assert isinstance(again, type(error))
    assert (type(again).__name__, str(again), again.args) == (type(error).__name__, str(error), error.args)
    for name in ("order", "errno", "filename", "returncode", "pos"):
        assert getattr(again, name, None) == getattr(error, name, None)


def test_a_class_that_cannot_be_had_gives_way_to_its_base():
    invalid = raised_by(lambda: Order(id="x"))
    unloaded = type("Gone", (ValueError,), {})("why")
    for error, module in ((invalid, ""), (unloaded, "not_loaded")):
        described = stored(_raised.describe(error))
        described["classes"][0] = module + described["classes"][0]
        again = _raised.rebuild(described)
        assert isinstance(again, ValueError)
        assert (type(again).__name__, str(again)) == (type(error).__name__, str(error))
