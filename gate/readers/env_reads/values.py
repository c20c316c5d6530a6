"""What the walker knows an expression to be. `None` stands for anything else."""

import ast
import re
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from policies.model.env_read import EnvRead, Parsed
from policies.model.source import Location, Value

_SWITCHED_ON = r"(?i)(?!(?:0|f|false|n|no|none|off)$).+"  # whether or not a library casts it


class Read:
    """A read of a variable, about which more is learnt as the code goes on."""

    def __init__(self, at: Location, name: str) -> None:
        self.at, self.name = at, name
        self.required = self.falls_back = self.any_case = self.number = self.cleaned = False
        self.skips_empty = False  # an empty value counts as none
        self.takes_empty = False  # the code asks whether it is set, and not whether it has a text
        self.parsed: set[Parsed] = set()  # on any path
        self.default: Value | None = None
        self.aliases: list[str] = []

    def finished(self) -> EnvRead:
        aliases = tuple(dict.fromkeys(alias for alias in self.aliases if alias != self.name))
        return EnvRead(
            self.at,
            self.name,
            self.required,
            self.default,
            self.falls_back,
            aliases,
            self.any_case,
            self.number,
            self.cleaned,
        )


class Constant(NamedTuple):
    value: object
    at: Location
    passed: Location | None = None  # the call that gave it to a wrapper function


class Items(NamedTuple):
    items: tuple["Thing", ...]


class Table(NamedTuple):
    """A dict or an object. Each entry has its key's place."""

    entries: Mapping[str, tuple["Thing", Location]]


class Call(NamedTuple):
    at: Location
    args: tuple["Thing", ...] = ()
    keywords: Mapping[str, "Thing"] = {}

    def has(self, position: int | None, keyword: str) -> bool:
        return keyword in self.keywords or (position is not None and position < len(self.args))

    def get(self, position: int | None, keyword: str) -> "Thing":
        return self.args[position] if position is not None and position < len(self.args) else self.keywords.get(keyword)


class Outside(NamedTuple):
    """Something of a library or of the language, such as `environ.Env().str`, with the call for each `()`."""

    name: str
    calls: tuple[Call, ...] = ()


class Imported(NamedTuple):
    """A file of the repository, or something in it, that has not been looked at."""

    path: str
    names: tuple[str, ...] = ()


class Got(NamedTuple):
    """The value of the first of `reads` that is set."""

    reads: tuple[Read, ...]
    unset: Literal["none", "empty", "other"]  # what it is when none of them is
    verbatim: bool = False  # it is the variable's own text, and nothing made from it
    is_switch: bool = False  # a library has made a truth value of it


class Comparison(NamedTuple):
    """A condition on a variable, which a container's own value may settle."""

    name: str
    true: str  # a regular expression for the values that surely meet it
    false: str = "(?!)"

    def holds(self, values: Mapping[str, Value]) -> bool:
        value = values.get(self.name)
        is_final = value and re.fullmatch(r"True|[a-z\d][\w.:/@-]*", value.text)  # nothing is still to be filled in
        return bool(value and is_final and re.fullmatch(self.true, value.text))


class Test(NamedTuple):
    """A condition, by the reads whose variable's absence settles it."""

    true: frozenset[Read] = frozenset()
    false: frozenset[Read] = frozenset()
    comparison: Comparison | None = None  # when that is all that it is


class Scope:
    """What running a module's top level, a function or a class does."""

    def __init__(self) -> None:
        self.reads: list[Read] = []  # those that it surely makes
        self.demands: list[tuple[Read, bool]] = []  # those that it fails without, and whether it surely does
        self.parses: list[tuple[Read, Parsed]] = []  # those whose text it surely parses, and fails if it cannot
        self.calls: list[Thing] = []  # those that it surely makes
        self.handlers: list[Thing] = []  # the functions that it hands to a server
        self.branches: list[tuple[Comparison, Scope]] = []  # what else it does when a comparison holds
        self.result: Thing = None

    def mark_required(self) -> None:
        for read, _ in self.demands:
            read.required = True


Names: TypeAlias = ChainMap[str, "Thing"]


class Function:
    def __init__(self, path: str, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, names: Names) -> None:
        self.path, self.node, self.names = path, node, names
        self.owner: Class | None = None  # the class that its first parameter stands for
        self.scope: Scope | None = None


class Class:
    """A class, or an instance of it."""

    def __init__(self, path: str, node: ast.ClassDef, bases: list["Thing"], names: Names) -> None:
        self.path, self.node, self.bases, self.names = path, node, bases, names
        self.keywords: dict[str, Thing] = {}
        self.scope = Scope()  # of making an instance

    def lineage(self) -> list["Class"]:
        """Its classes that are the repository's, the most basic first."""
        above = [found for base in reversed(self.bases) if isinstance(base, Class) for found in base.lineage()]
        return [*dict.fromkeys(above), self]

    def member(self, name: str) -> "Thing":
        return next((found.names[name] for found in reversed(self.lineage()) if name in found.names.maps[0]), None)

    def factories(self, given: Collection[str] = ()) -> list["Thing"]:
        """The `default_factory` of each of a dataclass's fields that is not `given`."""
        names = dict.fromkeys(name for found in self.lineage() for name in found.names.maps[0] if name not in given)
        fields = () if "__init__" in names or "**" in given else map(self.member, names)
        return [
            field.calls[-1].get(None, "default_factory")
            for field in fields
            if isinstance(field, Outside) and field.name == "dataclasses.field()"
        ]


Thing: TypeAlias = Constant | Items | Table | Outside | Imported | Got | Test | Function | Class | None


def text_of(thing: Thing) -> str | None:
    return thing.value if isinstance(thing, Constant) and isinstance(thing.value, str) else None


def entry(thing: Thing, key: str) -> Thing:
    return thing.entries[key][0] if isinstance(thing, Table) and key in thing.entries else None


def items_of(thing: Thing) -> tuple[Thing, ...]:
    """The items of a list, or else the thing itself."""
    return thing.items if isinstance(thing, Items) else (thing,)


def truth(thing: Thing) -> Test | bool:
    if isinstance(thing, Got):
        comparison = Comparison(thing.reads[0].name, _SWITCHED_ON) if thing.verbatim or thing.is_switch else None
        return Test(false=frozenset(thing.reads if thing.unset != "other" else ()), comparison=comparison)
    if isinstance(thing, Constant):
        return bool(thing.value)
    return thing if isinstance(thing, Test) else Test()


def negated(test: Test | bool) -> Test | bool:
    if isinstance(test, bool):
        return not test
    was = test.comparison
    return Test(test.false, test.true, was and Comparison(was.name, was.false, was.true))


def any_of(tests: Iterable[Test | bool]) -> Test | bool:
    open_tests = [test for test in tests if test is not False]
    if len(open_tests) <= 1:
        return bool(open_tests) and open_tests[0]
    unsettled = [test for test in open_tests if isinstance(test, Test)]
    return len(unsettled) < len(open_tests) or Test(true=frozenset().union(*(test.true for test in unsettled)))


def all_of(tests: Iterable[Test | bool]) -> Test | bool:
    return negated(any_of(map(negated, tests)))


def fall_back(reads: Iterable[Read], other: Thing) -> Got:
    """The value of `reads`, for which `other` stands in when they are not set."""
    reads = tuple(reads)
    if isinstance(other, Got):
        for read in reads:
            read.aliases += [name for second in other.reads for name in (second.name, *second.aliases)]
            read.falls_back, read.default = other.reads[-1].falls_back, other.reads[-1].default
        for second in other.reads:
            second.aliases += [read.name for read in reads]
        return Got((*reads, *other.reads), other.unset)
    if isinstance(other, Constant) and other.value in (None, ""):
        return Got(reads, "none" if other.value is None else "empty")
    for read in reads:
        read.falls_back = True
        read.default = Value(str(other.value), other.at) if isinstance(other, Constant) else None
    return Got(reads, "other")
