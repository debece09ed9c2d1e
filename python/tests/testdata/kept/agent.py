"""Its recording and snapshot are samples of the stored forms, and are never made again."""

import dataclasses
import datetime
import decimal
import os

import forklab


@dataclasses.dataclass
class Order:
    placed: datetime.date
    prices: dict[int, decimal.Decimal]


@forklab.tool
def lookup(order):
    os.environ["IS_RECORDING"]
    if order == "lost":
        raise FileNotFoundError(2, "No such order", order)
    return "none" if order == "empty" else Order(datetime.date(2020, 1, 2), {7: decimal.Decimal("1.10")})


def step(text, state):
    try:
        state[text] = (lookup(text), b"\xff")
    except OSError as error:
        return f"{error!r} {error.filename}"
    return repr(state)


forklab.serve(step)
