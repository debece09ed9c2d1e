from helpers import median


def test_an_even_count_gives_the_mean_of_the_middle_two() -> None:
    assert median([4, 1, 3, 2]) == 2.5


def test_an_odd_count_gives_the_middle() -> None:
    assert median([9, 1, 2]) == 2
