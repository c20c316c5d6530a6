"""What expressions.txt cannot hold: functions that are too new for the tests' server, and values that are not known."""

import pytest

from policies.apiserver.cel.access import Scope
from policies.apiserver.cel.evaluator import outcome, program
from policies.apiserver.cel.outcomes import Failure, Undecided, Unknown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[3, 1, 2].sort()", [1, 2, 3]),
        ("['bb', 'a'].sortBy(word, size(word))", ["a", "bb"]),
        ("[1, 2, 1].distinct()", [1, 2]),
        ("[[1], [[2]]].flatten()", [1, [2]]),
        ("[[1], [[2]]].flatten(2)", [1, 2]),
        ("[1, 2, 3].slice(1, 3).reverse()", [3, 2]),
        ("lists.range(3)", [0, 1, 2]),
        ("[[1, 2].includes(2), 'a'.includes('a'), 'ab'.includes('a')]", [True, True, False]),
    ],
)
def test_the_later_functions_of_lists(text, expected):
    assert outcome(text, Scope({})) == expected


@pytest.mark.parametrize("text", ["[1].slice(0, 2)", "[1, 'a'].sort()", "[1].flatten(-1)"])
def test_their_errors(text):
    assert isinstance(outcome(text, Scope({})), Failure)


OBJECT = {"tag": Unknown("not yet"), "tags": ["a", Unknown("not yet")]}


@pytest.mark.parametrize(
    "text",
    [
        "o.tag",
        "o.tag == 'a'",
        "!(o.tag != 'a')",
        "o.tag in ['a']",
        "o.tag in {'a': 1}",
        "'b' in o.tags",
        "o.tags == ['a', 'b']",
        "o.tags.join(',') == ''",
        "o.tags.max() == 'a'",
        "o.tags.all(tag, tag == 'a')",
        "size(o.tags.filter(tag, tag == 'a')) == 1",
        "'%s'.format([o]) == ''",
        "o.?tag.orValue('').startsWith('a')",
        "type(o.tag) == string",
        "has(o.tag.part)",
        "o.tag ? true : true",
    ],
)
def test_whatever_looks_into_an_unknown_value_is_undecided(text):
    result = outcome(text, Scope({"o": OBJECT}))
    assert (type(result), result.why, result.is_needed) == (Undecided, "not yet", False)


@pytest.mark.parametrize("text", ["has(o.tag)", "size(o.tags) == 2", "o.tags.exists(tag, tag == 'a')", "'a' in o.tags"])
def test_what_holds_for_any_value_is_decided(text):
    assert outcome(text, Scope({"o": OBJECT})) is True


def test_an_expression_is_compiled_once():
    assert program("1 + 1") is program("1 + 1")
