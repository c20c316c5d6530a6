from collections.abc import Iterator

from policies.model.kubectl.invocation import Invocation, Option
from policies.model.source import UNKNOWN
from policies.rule import Example, Rule
from policies.rules.kubectl._combinations import EXCLUSIVE, NEEDS, REQUIRED
from policies.rules.kubectl._uses import Problem, Use, each_use, listed


def problems(use: Use) -> Iterator[Problem]:
    line = use.line
    if not line.parsed:
        return
    shared = () if line.name == "run" else EXCLUSIVE["*"]  # `run` takes `-f` and `-k`, and ignores them
    for left, right in (*shared, *EXCLUSIVE.get(line.name, ())):
        if (first := _set(line, left)) and (second := _set(line, right)):
            yield _conflict(use, first, second)
    yield from _conflicts_of_value(use)
    if line.open:
        return
    if missing := [names for names in REQUIRED.get(line.name, ()) if _absent(line, names)]:
        wanted = ", and ".join(map(_spelt, missing))
        yield Problem(f"`{use.subject}` needs {wanted}", f"Add {wanted}.", use.call.command.at)
    for names, needed in NEEDS.get(line.name, ()):
        if (option := _set(line, names)) and _absent(line, needed):
            message = f"`{use.subject}` refuses `{option.spelling}` without {_spelt(needed)}"
            yield Problem(message, f"Add {_spelt(needed)}, or remove `{option.spelling}`.", option.at)


def _set(line: Invocation, names: str) -> Option | None:
    """The first of these flags that is certainly in effect."""
    for name, _, value in (term.partition("=") for term in names.split("|")):
        if line.is_on(name) and (not value or line.dry_run == value):
            return line.option(name)
    return None


def _absent(line: Invocation, names: str) -> bool:
    """A number that is there but out of range is `kubectl/flag-value`'s."""
    options = (line.option(name) for name in names.split("|"))
    return not any(o and o.flag and (o.flag.type == "int" or line.is_on(o.flag.name) is not False) for o in options)


def _spelt(names: str) -> str:
    return listed(f"--{name}" for name in names.split("|"))


def _conflict(use: Use, first: Option, second: Option, why: str = "") -> Problem:
    names = (f"{o.spelling}={use.line.dry_run}" if o.spelling == "--dry-run" else o.spelling for o in (first, second))
    message = f"`{use.subject}` refuses {listed(names, 'and')} together{why}"
    fix = "Change or remove one of them." if why else "Remove one of them."
    return Problem(message, fix, second.at, others=(first.at.labelled("conflicts with this"),))


def _conflicts_of_value(use: Use) -> Iterator[Problem]:
    line = use.line
    low, high, grace, output = (_set(line, name) for name in ("min", "max", "grace-period", "output"))
    if low and high and low.text.isdecimal() and high.text.isdecimal() and int(low.text[:20]) > int(high.text[:20]) > 0:
        yield _conflict(use, high, low, " when the minimum is above the maximum")
    force = _set(line, "force")
    if line.name == "delete" and force and grace and grace.text.isdecimal() and grace.text.strip("0"):
        yield _conflict(use, force, grace, " unless the period is 0")
    if (
        (labels := _set(line, "show-labels"))
        and output
        and output.text != "wide"
        and output.value
        and output.value.known
    ):
        yield _conflict(use, output, labels, " unless the format is `wide`")
    literals = [option for option in line.options if option.spelling == "--from-literal"]
    keys: dict[str, Option] = {}
    for option in literals:
        key = option.text.partition("=")[0]
        if UNKNOWN not in key and (first := keys.setdefault(key, option)) is not option:
            other = first.at.labelled("the same key")
            yield Problem(f"`{use.subject}` is given one key twice", "Remove one of them.", option.at, others=(other,))
    if line.name == "apply" and not line.option("applyset"):
        prune, server_side = _set(line, "prune"), _set(line, "server-side")
        if prune and server_side:
            yield _conflict(use, server_side, prune)


RULE = Rule(
    id="kubectl/flag-combination",
    severity="error",
    summary="A kubectl command that lacks a flag it needs, or has two that conflict",
    explanation="kubectl exits 1 when a required flag is missing, when a flag lacks the one it depends on, or when two "
    "flags exclude each other.",
    example=Example("deploy.sh", "kubectl scale deployment/web\n", "kubectl scale deployment/web --replicas=3\n"),
    check=each_use(problems),
)
