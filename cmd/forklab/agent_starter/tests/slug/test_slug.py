from helpers import slug


def test_no_dash_is_left_at_either_end() -> None:
    assert slug("(Hello, world!)") == "hello-world"
