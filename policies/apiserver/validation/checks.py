"""The words in which the tables of constraints are written.

A check takes one decoded value, and gives its problems with paths that start at that value. So no path is built for
what is valid.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from assertions.names import nearest
from policies.apiserver.nested import at
from policies.apiserver.schemas.feature_gates import first_on
from policies.model.node import Path
from policies.model.submission import Object, Problem, field_name
from policies.wording import listed, shown

Check = Callable[[Any], Iterable[Problem]]
MAX_INT32 = 2**31 - 1
_EVER = range(100)


def since(minor: int) -> range:
    return _EVER[minor:]


def before(minor: int) -> range:
    return _EVER[:minor]


def with_gate(name: str) -> range:
    """The other versions drop the gate's fields before they validate."""
    return since(first_on(name))


def without_gate(name: str) -> range:
    return before(first_on(name))


def entries(value: Object, key: str) -> list[tuple[int, Object]]:
    """The items of a list that decoded, each with its index."""
    items = value.get(key)
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)] if items else []


def containers_in(spec: Object) -> list[tuple[Path, Object]]:
    """In the order in which the server validates them, each with its path from the Pod's `spec`."""
    return [((key, index), one) for key in ("containers", "initContainers") for index, one in entries(spec, key)]


def is_set(value: Object, key: str) -> bool:
    return value.get(key) not in (None, "", [])


def under(path: Path, problems: Iterable[Problem]) -> list[Problem]:
    return [
        problem._replace(path=(*path, *problem.path), others=tuple((*path, *other) for other in problem.others))
        for problem in problems
    ]


def missing(path: Path, why: str = "", fix: str = "", others: tuple[Path, ...] = ()) -> Problem:
    message = f"is required{' ' * bool(why)}{why}, and is missing or empty"
    return Problem(path, message, fix or f"Set `{field_name(path[-1:])}`.", others=others, rests_on_absence=True)


def anything(_: Any) -> Sequence[Problem]:
    return ()


class Needed(NamedTuple):
    check: Check
    hint: str


def needed(check: Check = anything, hint: str = "") -> Needed:
    """A field that may be neither absent nor empty."""
    return Needed(check, hint or getattr(check, "hint", ""))


def fields(*whole: Check, **own: Check | Needed) -> Check:
    """A mapping: the checks on all of it, then the check of each field that is there."""
    required = {key: rule.hint for key, rule in own.items() if isinstance(rule, Needed)}
    table = {key: rule.check if isinstance(rule, Needed) else rule for key, rule in own.items()}

    def check(value: Any) -> list[Problem]:
        found: list[Problem] = []
        if not isinstance(value, dict):
            return found
        absent = [key for key in required if value.get(key) in (None, "", [])] if required else ()
        for key in absent:
            found.append(missing((key,), fix=required[key] and f"Set `{key}` to {required[key]}."))
        for key, child in value.items():
            if key in table and child is not None and key not in absent and (problems := table[key](child)):
                found += under((key,), problems)
        for one in whole:
            found += one(value)
        return found

    return check


def each(item: Check = anything, *, unique: str | None = None, at_most: int | None = None) -> Check:
    """A list. `unique` names the fields that tell its items apart; if it is empty, they are compared whole."""
    keys = (unique or "").split()

    def check(values: Sequence[Any]) -> list[Problem]:
        found = []
        if at_most is not None and len(values) > at_most:
            found.append(Problem((), f"may have at most {at_most} items, and has {len(values)}", "Remove some."))
        for index, value in enumerate(values):
            if value is not None and (problems := item(value)):
                found += under((index,), problems)
        if unique is not None and len(values) > 1:
            for problem in repeats(_identities(values, keys)):
                rest = ((path[0], key) for path in (problem.path, *problem.others) for key in keys[1:])
                found.append(problem._replace(others=(*problem.others, *rest)))
        return found

    return check


def _identities(values: Sequence[Any], keys: list[str]) -> Iterator[tuple[Path, tuple[Any, ...]]]:
    for index, value in enumerate(values):
        identity = tuple(at(value, key) for key in keys) if keys else (value,)
        if identity[0]:
            yield (index, *keys[:1]), identity


def repeats(identities: Iterable[tuple[Path, tuple[Any, ...]]]) -> Iterator[Problem]:
    first: dict[tuple[Any, ...], Path] = {}
    for path, identity in identities:
        if first.setdefault(identity, path) != path:
            message = f"must be unique, and {shown(identity[0])} is used twice"
            yield Problem(path, message, "Change or remove one of the two.", others=(first[identity],))


def mapping(key: Check = anything, value: Check = anything) -> Check:
    def check(pairs: Any) -> list[Problem]:
        found = []
        for name, child in pairs.items() if isinstance(pairs, dict) else ():
            for problem in key(name):
                found.append(problem._replace(path=(name,), message=f"is a key that {problem.message}"))
            if child is not None and (problems := value(child)):
                found += under((name,), problems)
        return found

    return check


def all_of(*checks: Check) -> Check:
    def check(value: Any) -> list[Problem]:
        found: list[Problem] = []
        for one in checks:
            found += one(value)
        return found

    return check


def unless_empty(check: Check) -> Check:
    return lambda value: check(value) if value else ()


def on(minors: Sequence[int], check: Check) -> Check:
    """For a constraint that only some versions have, or a field that the others drop unread."""
    return lambda value: only_on(minors, found) if (found := check(value)) else ()


def only_on(minors: Sequence[int], problems: Iterable[Problem]) -> list[Problem]:
    return [
        problem._replace(minors=[minor for minor in minors if problem.minors is None or minor in problem.minors])
        for problem in problems
    ]


def one_of(words: str, **later: int) -> Check:
    """`later` holds further values, each with the first version that takes it."""
    allowed = words.split()

    def check(value: Any) -> Sequence[Problem]:
        if value in allowed:
            return ()
        message = f"must be {listed(allowed)}, and is {shown(value)}"
        if value in later:
            fix = f"Use one of those, or Kubernetes 1.{later[value]} or later."
            return [Problem((), message, fix, minors=before(later[value]))]
        meant = allowed[0] if len(allowed) == 1 else nearest(str(value), (*allowed, *later))
        return [Problem((), message, f"Write `{meant}`." if meant else "Use one of those.")]

    check.hint = listed(allowed)  # type: ignore[attr-defined]
    return check


def between(low: int, high: int | None = None) -> Check:
    span = f"at least {low}" if high is None else str(low) if low == high else f"{low} to {high}"

    def check(value: int) -> Sequence[Problem]:
        if low <= value and (high is None or value <= high):
            return ()
        return [Problem((), f"must be {span}, and is {value}", f"Make it {span}.")]

    return check


NOT_NEGATIVE, POSITIVE, PORT = between(0), between(1), between(1, 65535)


def forbidden(why: str, fix: str = "Remove it.") -> Check:
    return lambda value: () if value in ("", []) else [Problem((), f"may not be set {why}", fix)]


def at_most_one(words: str) -> Check:
    keys = frozenset(words.split())

    def check(value: Object) -> Sequence[Problem]:
        given = [key for key in value if key in keys and is_set(value, key)]
        if len(given) < 2:
            return ()
        message = f"may not be set together with `{given[0]}`"
        return [Problem((given[1],), message, "Keep one of the two.", others=((given[0],),))]

    return check


def at_least_one(words: str) -> Check:
    keys = words.split()

    def check(value: Object) -> Sequence[Problem]:
        if any(is_set(value, key) for key in keys):
            return ()
        return [Problem((), f"needs {listed(keys[:6])}, and has none", "Add one of them.", rests_on_absence=True)]

    return check


def exactly_one(words: str) -> Check:
    return all_of(at_least_one(words), at_most_one(words))


def only_with(field: str, key: str, *values: object) -> Check:
    """`field` may be set only while `key` has one of the values."""

    def check(value: Object) -> Sequence[Problem]:
        if not is_set(value, field) or value.get(key) in values:
            return ()
        now = shown(value[key]) if key in value else "not set"
        message = f"may be set only when `{key}` is {listed(values)}, and that is {now}"
        return [Problem((field,), message, f"Remove `{field}`, or change `{key}`.", others=((key,),))]

    return check


def needed_with(field: str, key: str, *values: object) -> Check:
    def check(value: Object) -> Sequence[Problem]:
        if value.get(key) not in values or is_set(value, field):
            return ()
        return [missing((field,), f"when `{key}` is {shown(value[key])}", others=((key,),))]

    return check


def goes_with(field: str, key: str, *values: object) -> Check:
    """`field` is set if, and only if, `key` has one of the values."""
    return all_of(needed_with(field, key, *values), only_with(field, key, *values))


def needs(field: str, other: str) -> Check:
    def check(value: Object) -> Sequence[Problem]:
        if is_set(value, field) and not is_set(value, other):
            return [missing((other,), f"when `{field}` is set", others=((field,),))]
        return ()

    return check


def when(key: str, values: tuple[object, ...], check: Check) -> Check:
    return lambda value: check(value) if value.get(key) in values else ()


def not_above(field: str, limit: str) -> Check:
    def check(value: Object) -> Sequence[Problem]:
        if field not in value or limit not in value or value[field] <= value[limit]:
            return ()
        message = f"is {value[field]}, which is more than `{limit}`, {value[limit]}"
        return [Problem((field,), message, f"Lower it, or raise `{limit}`.", others=((limit,),))]

    return check
