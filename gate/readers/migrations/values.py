"""What an expression of a revision comes to, as far as that can be told without running it.

Text, numbers, lists and dictionaries are Python's own, with `UNKNOWN` for the parts of a text that cannot be known.
"""

import ast
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from policies.model.source import UNKNOWN

if TYPE_CHECKING:
    from gate.readers.migrations.scopes import Scope


class Term:
    """A library's object, by how it is reached: `sqlalchemy.Column()`, `alembic.op.get_bind().dialect`."""

    __slots__ = ("args", "keywords", "node", "of", "path")

    def __init__(
        self,
        path: str,
        of: "Term | None" = None,
        args: tuple[Any, ...] = (),
        keywords: Mapping[str, Any] | None = None,
        node: ast.Call | None = None,
    ) -> None:
        self.path, self.of, self.args, self.keywords, self.node = path, of, args, keywords or {}, node

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2].rstrip("()")

    @property
    def root(self) -> str:
        return self.path.partition(".")[0].rstrip("()")

    def attribute(self, name: str) -> "Term":
        return Term(f"{self.path}.{name}", self)

    def argument(self, position: int | None, *names: str, default: Any = None) -> Any:
        if position is not None and position < len(self.args):
            return self.args[position]
        return next((self.keywords[name] for name in names if name in self.keywords), default)

    def chain(self) -> Iterator["Term"]:
        """Itself, then what it was reached through."""
        term: Term | None = self
        while term:
            yield term
            term = term.of

    def call_of(self, *names: str) -> "Term | None":
        return next((term for term in self.chain() if term.node and term.name in names), None)


OPAQUE = Term("?")


class Function:
    def __init__(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: "Scope") -> None:
        self.node, self.scope = node, scope


class DialectName(str):
    """What `dialect.name` gives. It also stands for the engine's URL, which starts with it."""

    def may_be(self, texts: Any) -> bool:
        """Whether one of these is it with a driver, or is MariaDB, which has either name as its URL has it."""
        written = [str(one) for one in (texts if isinstance(texts, list | tuple) else [texts])]
        starts = (f"{self}+", f"{self}:", *(["mariadb"] if self == "mysql" else []))
        return self not in written and any(one.startswith(starts) for one in written)


def truth(value: Any) -> bool | None:
    """None where it cannot be known."""
    if isinstance(value, Term) or (isinstance(value, str) and value and not value.strip(UNKNOWN)):
        return None
    if isinstance(value, list | tuple | dict) and value and all(item is OPAQUE for item in value):
        return None
    return bool(value)


def negated(holds: bool | None) -> bool | None:
    return None if holds is None else not holds


def is_known(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(is_known, value))
    if isinstance(value, dict):
        return all(map(is_known, (*value, *value.values())))
    return UNKNOWN not in value if isinstance(value, str) else value is None or isinstance(value, int | float)


def as_text(value: Any) -> str:
    """As `str` would give it."""
    return value if isinstance(value, str) else str(value) if is_known(value) else UNKNOWN


def is_call(value: Any, *names: str) -> bool:
    return isinstance(value, Term) and value.node is not None and value.name in names
