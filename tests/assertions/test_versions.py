import pytest

from assertions.versions import parse_versions


@pytest.mark.parametrize(
    ("allowed", "inside", "outside"),
    [
        ("3.11", "3.11.9", "3.1"),
        ("3.1", "3.1.4", "3.10"),
        ("20.x", "20.11.1", "21"),
        (">=3.11,<3.13", "3.12.99", "3.13.0"),
        (">=18 <21", "20", "21"),
        ("18 || ^20.9", "20.10", "20.8"),
        ("18 - 20", "20.11", "21"),
        ("~=3.11.2", "3.11.9", "3.12"),
        ("~=3.11", "3.14", "3.10"),
        ("~20.9", "20.9.4", "20.10"),
        (">=3.9,!=3.10.*", "3.11", "3.10.2"),
        ("^0.2.1", "0.2.9", "0.3"),
    ],
)
def test_range(allowed, inside, outside):
    assert parse_versions(inside).within(parse_versions(allowed))
    assert not parse_versions(outside).overlaps(parse_versions(allowed))


def test_a_short_prefix_may_be_a_longer_one_but_need_not():
    assert parse_versions("3").overlaps(parse_versions("3.11"))
    assert not parse_versions("3").within(parse_versions("3.11"))


@pytest.mark.parametrize("text", ["", "latest", "3.11-slim", ">=", "3..1"])
def test_other_text_is_no_version(text):
    assert parse_versions(text) is None
