"""A command's options and operands, for programs that follow the usual conventions."""

from collections.abc import Iterable


class Arguments:
    def __init__(self, words: Iterable[str], valued: str = "") -> None:
        """`valued` lists the options that take a value. Short options may be joined, as in `-mu 1000`."""
        self.operands: list[str] = []
        self._options: list[tuple[str, str]] = []
        takes_value, rest = valued.split(), iter(words)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self._options.append((name, next(rest, "") if name in takes_value and not equals else value))
            elif word.startswith("-") and word != "-":
                for end, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in takes_value:
                        self._options.append((f"-{letter}", word[end:].removeprefix("=") or next(rest, "")))
                        break
                    self._options.append((f"-{letter}", ""))
            else:
                self.operands.append(word)

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self._options if name in names]

    def value(self, *names: str) -> str:
        return "".join(self.values(*names)[-1:])

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))
