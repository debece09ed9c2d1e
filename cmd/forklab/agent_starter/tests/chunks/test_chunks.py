from helpers import chunks


def test_the_last_chunk_may_be_short() -> None:
    assert chunks([1, 2, 3, 4, 5], 2) == [[1, 2], [3, 4], [5]]


def test_no_chunk_is_empty() -> None:
    assert chunks([1, 2], 2) == [[1, 2]]
