"""The variables that an instruction sees."""

from collections.abc import Mapping

from gate.readers.dockerfile.expansion import BadWord, expand
from gate.readers.dockerfile.parser import Instruction, Refused
from policies.model.image import PLATFORM
from policies.model.source import UNKNOWN, Location, Value


class Scope:
    """Of one stage, or of the lines above the first `FROM`."""

    def __init__(self, escape: str, given: Mapping[str, Value], base: Mapping[str, str] | None) -> None:
        """`given` are the build's arguments. `base` is the base image's env, if that is known."""
        self._escape, self._given, self._base = escape, given, base
        self.values: dict[str, Value] = {}  # `ARG` and `ENV`, as `RUN` receives them
        self.env: dict[str, Value] = {}
        self.own: dict[str, Value] = {}
        self.arguments: dict[str, Location] = {}
        self.written: dict[str, str] = {}  # each `ENV` value before expansion
        self._undecided: set[str] = set()  # an `ARG` with no default, which a build out of sight may give

    @classmethod
    def outermost(cls, escape: str, given: Mapping[str, Value]) -> "Scope":
        return cls(escape, given, dict.fromkeys((*PLATFORM, "TARGETSTAGE"), UNKNOWN))

    def stage(self, base: Mapping[str, str] | None) -> "Scope":
        return Scope(self._escape, self._given, base)

    def child(self) -> "Scope":
        """BuildKit hands a stage's `ARG`s on to the stages that are built `FROM` it."""
        child = self.stage(self._base)
        child.values, child.env, child._undecided = dict(self.values), dict(self.env), set(self._undecided)
        child.arguments, child.written = dict(self.arguments), dict(self.written)
        return child

    def expand(self, word: Value) -> Value:
        try:
            return word._replace(text=expand(word.text, self._lookup, self._escape, self._undecided))
        except BadWord as error:
            fix = f"Correct it, or put `{self._escape}` before a character that is meant as itself."
            raise Refused(str(error), fix, word.at) from error

    def declare(self, instruction: Instruction, outer: "Scope") -> None:
        for word in instruction.args:
            name, equals, default = word.text.partition("=")
            self.arguments[name] = word.at
            value = self._given.get(name) or (
                self.expand(Value(default, word.at)) if equals else outer.values.get(name)
            )
            if value is None:
                self._undecided.add(name)
            else:
                self.values[name] = self.own[name] = value

    def assign(self, instruction: Instruction) -> None:
        """Every value of one `ENV` is expanded before any of them is set."""
        words = [self.expand(word) for word in instruction.args]
        assigned = {name.text: value for name, value in zip(words[::2], words[1::2], strict=True)}
        self.written.update(
            zip((word.text for word in words[::2]), (word.text for word in instruction.args[1::2]), strict=True)
        )
        for variables in (self.values, self.env, self.own):
            variables.update(assigned)

    def _lookup(self, name: str) -> str | None:
        if name in self.values:
            return self.values[name].text
        if self._base is None:
            return None if name in self._undecided else UNKNOWN
        return self._base.get(name)
