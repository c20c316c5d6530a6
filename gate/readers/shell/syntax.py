"""The syntax tree of a shell script."""

from typing import NamedTuple, Union

from policies.model.source import Location


class Literal(NamedTuple):
    text: str
    quoted: bool


class Parameter(NamedTuple):
    name: str
    quoted: bool
    at: Location
    subscript: str = ""
    operator: str = ""  # as `:-` or `%%`; `length` for `${#x}`; `other` for what is not modelled
    argument: tuple["Part", ...] = ()


class Substitution(NamedTuple):
    body: "Block"
    quoted: bool
    at: Location
    as_file: bool = False  # `<(...)`


class Arithmetic(NamedTuple):
    """`$((...))` in a word, or `((...))` as a command."""

    parts: tuple["Part", ...]


Part = Literal | Parameter | Substitution | Arithmetic


class Word(NamedTuple):
    parts: tuple[Part, ...]
    at: Location

    @property
    def plain(self) -> str:
        """The text of a word with no quote or expansion in it."""
        only = self.parts[0] if len(self.parts) == 1 else None
        return only.text if isinstance(only, Literal) and not only.quoted else ""


class Assignment(NamedTuple):
    name: str
    value: Word
    append: bool = False
    element: bool = False  # `name[index]=`
    array: tuple[Word, ...] | None = None


class Redirect:
    def __init__(self, descriptor: str, operator: str, target: Word) -> None:
        self.descriptor, self.operator = descriptor, operator
        self.target = target  # a heredoc's delimiter, until its body has been read


class Simple(NamedTuple):
    assignments: tuple[Assignment, ...]
    words: tuple[Word | Assignment, ...]  # `export` and its like take assignments as arguments


class Redirected(NamedTuple):
    body: "Node"
    redirects: tuple[Redirect, ...]


class Pipe(NamedTuple):
    stages: tuple["Node", ...]
    at: Location


class Not(NamedTuple):
    body: "Node"
    at: Location


class AndOr(NamedTuple):
    left: "Node"
    operator: str
    right: "Node"
    at: Location


class Background(NamedTuple):
    body: "Node"
    at: Location


class Block(NamedTuple):
    statements: tuple["Node", ...]


class Subshell(NamedTuple):
    body: Block


class If(NamedTuple):
    condition: Block
    then: Block
    otherwise: Union[Block, "If", None]
    at: Location


class While(NamedTuple):
    """Also `until`, and `for ((start; condition; step))`."""

    condition: "Node"
    body: "Node"
    at: Location
    until: bool = False
    step: Arithmetic | None = None


class For(NamedTuple):
    name: str
    words: tuple[Word, ...]
    body: "Node"
    at: Location


class Case(NamedTuple):
    subject: Word
    branches: tuple[tuple[tuple[Word, ...], Block], ...]


class Function(NamedTuple):
    name: str
    body: "Node"
    at: Location


class Test(NamedTuple):
    """`[[ ... ]]`"""

    words: tuple[Word, ...]


Node = (
    Simple | Redirected | Pipe | Not | AndOr | Background | Block | Subshell | If | While | For | Case | Function | Test
) | Arithmetic
