import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.model.kubectl.calls import minors_of
from policies.model.kubectl.invocation import parse
from policies.model.kubectl.resources import targets
from policies.model.kubectl.table import command_names, subcommand
from policies.model.source import UNKNOWN, Location, Value


def parsed(line):
    """`?` stands for a quoted unknown, and `*` for an unquoted one."""
    words = enumerate(shlex.split(line))
    return parse(
        tuple(Value(w.replace("?", UNKNOWN).replace("*", UNKNOWN), Location("f", 1, n), "*" in w) for n, w in words)
    )


@pytest.mark.parametrize(
    "line",
    [
        "rollout restart deploy/web -n shop",
        "-n shop rollout restart deploy/web",
        "rollout -nshop restart deploy/web",
        "rollout restart -n=shop deploy/web",
        "--namespace=other rollout restart deploy/web --namespace shop",
    ],
)
def test_a_global_flag_may_stand_anywhere_in_any_form(line):
    found = parsed(line)
    assert (found.name, found.value("namespace").text, [arg.text for arg in found.args]) == (
        "rollout restart",
        "shop",
        ["deploy/web"],
    )


def test_short_flags_cluster_and_words_after_two_dashes_are_left_alone():
    found = parsed("exec -itcapp web -- ls -n x")
    assert [(option.flag.name, option.text) for option in found.options] == [
        ("stdin", "true"),
        ("tty", "true"),
        ("container", "app"),
    ]
    assert [word.text for word in found.trailing] == ["ls", "-n", "x"]


@pytest.mark.parametrize(
    ("flag", "mode", "args"),
    [
        ("--dry-run", "client", 0),
        ("--dry_run=server", "server", 0),
        ("--dry-run=false", "none", 0),
        ("--dry-run server", "client", 1),
    ],
)
def test_an_optional_value_needs_its_equals_sign(flag, mode, args):
    found = parsed(f"apply -f a {flag}")
    assert (found.dry_run, len(found.args)) == (mode, args)


def test_aliases_and_lists():
    assert parsed("create svc nodeport web").name == "create service nodeport"
    assert [value.text for value in parsed("apply -f a,b --filename c").values("filename")] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("line", "is_open"),
    [
        ("get pods -n ?", False),
        ("get pod/?", False),
        ("get pods -n *", True),
        ("get pods ?", True),
        ("get pods --?", True),
    ],
)
def test_unknown_words_that_may_hold_more_leave_it_open(line, is_open):
    assert parsed(line).open is is_open


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("delete ns/a Deployments.apps/b", [("Namespace", "a"), ("Deployment", "b")]),
        ("get po,netpol", [("Pod", None), ("NetworkPolicy", None)]),
        ("label ingresses a b k=v", [("Ingress", "a"), ("Ingress", "b")]),
        ("logs web app", [("Pod", "web")]),
        ("get services.serving.knative.dev a", [("services.serving.knative.dev", "a")]),
    ],
)
def test_targets(line, expected):
    assert [(target.kind, target.name and target.name.text) for target in targets(parsed(line))] == expected


@pytest.mark.parametrize(
    ("pin", "minors"), [("1.34", (34,)), ("v1.30.2", (30,)), (">=1.31,<1.33", (31, 32)), ("2", ())]
)
def test_minors_of_a_pin(pin, minors):
    assert minors_of(pin) == minors


@given(st.sampled_from(command_names()), st.data())
def test_flags_written_with_their_values_come_back_in_order(name, data):
    flags = data.draw(st.lists(st.sampled_from(sorted(subcommand(name).flags)), max_size=5))
    found = parsed(" ".join([name, *(f"{flag}=v{number}" for number, flag in enumerate(flags))]))
    assert found.name == name
    assert [(option.spelling, option.text) for option in found.options] == [(f, f"v{n}") for n, f in enumerate(flags)]
