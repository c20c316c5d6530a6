"""Scans the words of a shell script: quotes, escapes and expansions."""

import re
from abc import ABC, abstractmethod

from gate.readers.shell.syntax import Arithmetic, Block, Literal, Parameter, Part, Substitution, Word
from policies.model.source import UNKNOWN, Location, Text
from policies.patterns import lazy_pattern

_ORDINARY = lazy_pattern(r"""[^\s;&|()<>{}\[\]\\'"`$]+""", re.ASCII)
_NAME = lazy_pattern(r"[A-Za-z_]\w*|[\d@*#?$!-]", re.ASCII)
_BRACED = lazy_pattern(r"([#!](?=[\w@*]))?(\w+|[@*#?$!-])(?:\[([^]}]*)\])?(:?[-=?+]|##?|%%?|//?)?", re.ASCII)
_WORD_ENDS = " \t\n;&|()<>"
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'", '"': '"'}


class ShellSyntaxError(Exception):
    def __init__(self, message: str, at: Location) -> None:
        super().__init__(message)
        self.message, self.at = message, at


class Scanner(ABC):
    def __init__(self, text: Text) -> None:
        self.text, self.source, self.position = text, text.value, 0

    @abstractmethod
    def parenthesised(self, opened: int) -> Block:
        """The commands up to and including the `)` that closes the `(` at `opened`."""

    @abstractmethod
    def program(self) -> Block: ...

    def error(self, message: str, position: int) -> ShellSyntaxError:
        return ShellSyntaxError(message, self.text.locate(min(position, len(self.source.rstrip()) - 1), 1))

    def span(self, start: int) -> Location:
        return self.text.locate(start, len(self.source[start : self.position].partition("\n")[0]))

    def word(self, ends: str = _WORD_ENDS) -> Word | None:
        start = self.position
        parts = self.parts(ends)
        return Word(parts, self.span(start)) if self.position > start else None

    def parts(self, ends: str, quoted: bool = False, nests: str = "") -> tuple[Part, ...]:
        """Up to one of `ends`. `nests` is a pair of brackets within which nothing ends."""
        parts: list[Part] = []
        source, depth = self.source, 0
        while self.position < len(source):
            char, start = source[self.position], self.position
            if ordinary := _ORDINARY.match(source, start):
                self.position = ordinary.end()
                _add(parts, Literal(ordinary[0], quoted))
                continue
            opens_group = not quoted and char in "<>" and source.startswith("(", start + 1) and ends is _WORD_ENDS
            is_pattern = not quoted and char == "(" and bool(parts) and source[start - 1] in "?*+@!"
            if char in ends and not (depth or opens_group or is_pattern):
                break
            self.position += 1
            if opens_group:
                self.position += 1
                parts.append(Substitution(self.parenthesised(start), True, self.text.locate(start, 2), as_file=True))
            elif is_pattern and not nests:
                parts += (Literal("(", False), *self._until(")", start, nests="()"), Literal(")", False))
            elif char in nests:
                depth += 1 if char == nests[0] else -1
                _add(parts, Literal(char, quoted))
            else:
                for part in self._special(char, start, quoted, ends):
                    _add(parts, part)
        return tuple(parts)

    def arithmetic(self) -> Arithmetic | None:
        """At `((`. None when that turns out to open two subshells."""
        start = self.position
        self.position += 2
        try:
            parts = self.parts(")", nests="()")
            if self.source.startswith("))", self.position):
                self.position += 2
                return Arithmetic(parts)
        except ShellSyntaxError:
            pass
        self.position = start
        return None

    def _until(self, closer: str, opened: int, quoted: bool = False, nests: str = "") -> tuple[Part, ...]:
        parts = self.parts(closer, quoted, nests)
        if self.position >= len(self.source):
            raise self.error(f"no closing `{closer}` follows this `{self.source[opened]}`", opened)
        self.position += 1
        return parts

    def _special(self, char: str, start: int, quoted: bool, ends: str) -> tuple[Part, ...]:
        if char == "\\":
            escaped = self.source[self.position : self.position + 1]
            self.position += len(escaped)
            if escaped == "\n":
                return ()
            kept = not escaped or (quoted and escaped not in "$`\\" + ends)
            return (Literal("\\" + escaped if kept else escaped, True),)
        if char == "'" and not quoted:
            return (Literal(self._raw(r"[^']*", "'", start), True),)
        if char == '"' and (ends == "}" or not quoted):
            return self._until('"', start, quoted=True) or (Literal("", True),)
        if char == "`":
            inner = re.sub(
                r'\\([`$\\"])' if quoted else r"\\([`$\\])", r"\1", self._raw(r"(?:[^`\\]|\\.)*", "`", start)
            )
            body = type(self)(self.text.part(start + 1, self.position - 1).rewritten(inner)).program()
            return (Substitution(body, quoted, self.text.locate(start, 1)),)
        return self._dollar(start, quoted) if char == "$" else (Literal(char, quoted),)

    def _raw(self, pattern: str, closer: str, opened: int) -> str:
        found = re.compile(f"({pattern}+){closer}", re.S).match(self.source, self.position)
        if not found:
            raise self.error(f"no closing {closer} follows this one", opened)
        self.position = found.end()
        return found[1]

    def _dollar(self, start: int, quoted: bool) -> tuple[Part, ...]:
        following = self.source[self.position : self.position + 2]
        if following == "((" and (arithmetic := self.arithmetic()):
            return (arithmetic,)
        if following.startswith("("):
            self.position += 1
            return (Substitution(self.parenthesised(start + 1), quoted, self.text.locate(start, 2)),)
        if following.startswith("["):
            self.position += 1
            return (Arithmetic(self._until("]", start + 1, nests="[]")),)
        if following.startswith("{"):
            return (self._braced(start, quoted),)
        if following.startswith("'") and not quoted:
            self.position += 1
            return (Literal(unescape(self._raw(r"(?:[^'\\]|\\.)*", "'", start + 1)), True),)
        if name := _NAME.match(self.source, self.position):
            self.position = name.end()
            return (Parameter(name[0], quoted, self.span(start)),)
        return () if following.startswith('"') and not quoted else (Literal("$", True),)

    def _braced(self, start: int, quoted: bool) -> Parameter:
        self.position += 1
        head = _BRACED.match(self.source, self.position)
        prefix, name, index, operator = head.groups("") if head else ("", "", "", "")
        self.position = head.end() if head else self.position
        # In double quotes a single quote is text after `:-` and its like, and still a quote in a pattern.
        argument = self._until("}", start + 1, quoted and operator[-1:] in ("-", "=", "?", "+"))
        if prefix == "!" or not head or (argument and not operator):
            operator = "other"
        return Parameter(name, quoted, self.span(start), index, "length" if prefix == "#" else operator, argument)


def unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], UNKNOWN), text)


def _add(parts: list[Part], part: Part) -> None:
    last = parts[-1] if parts else None
    if isinstance(part, Literal) and isinstance(last, Literal) and last.quoted == part.quoted and len(last.text) < 4096:
        parts[-1] = Literal(last.text + part.text, part.quoted)
    else:
        parts.append(part)
