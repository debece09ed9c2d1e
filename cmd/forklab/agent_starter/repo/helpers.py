"""Three small functions, each with a bug."""

import re


def median(values: list[float]) -> float:
    ordered = sorted(values)
    return ordered[len(ordered) // 2]


def slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower())


def chunks(items: list[int], size: int) -> list[list[int]]:
    return [items[start : start + size] for start in range(0, len(items) - size + 1, size)]
