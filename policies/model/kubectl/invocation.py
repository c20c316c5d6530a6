"""A kubectl command line, parsed as cobra and pflag parse it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from policies.model.kubectl.table import Flag, Subcommand, subcommand
from policies.model.source import UNKNOWN, Location, Value

TRUE = ("1", "t", "T", "true", "True", "TRUE")
FALSE = ("0", "f", "F", "false", "False", "FALSE")
# These take a container's command, whose own flags must stand after `--`.
TAKES_COMMAND = ("exec", "run", "debug", "create job", "create cronjob", "create deployment")


class Option(NamedTuple):
    spelling: str  # `--namespace` or `-n`
    word: Value  # the word that holds the spelling
    flag: Flag | None  # None if the command has no such flag
    value: Value | None  # None if it stands alone
    next_arg: Value | None = None  # for one that stands alone: the argument that follows at once

    @property
    def at(self) -> Location:
        return self.word.at

    @property
    def text(self) -> str:
        return self.value.text if self.value else "true"


class Invocation(NamedTuple):
    name: str  # as `rollout restart`, without aliases; empty if no built-in command was found
    options: tuple[Option, ...]
    args: tuple[Value, ...]  # those before any `--`
    trailing: tuple[Value, ...] | None  # those after it, or None if there is none
    open: bool  # words that cannot be known may hold further flags and arguments
    stray: Value | None  # it stands where a subcommand should, and is none: a mistake, a plugin, or unknown

    @property
    def parsed(self) -> bool:
        """Whether kubectl gets as far as running a built-in command."""
        complete = all(option.flag and (option.value or option.flag.optional) for option in self.options)
        return complete and not self.stray and self.name not in ("", "help") and not self.is_on("help")

    @property
    def applies(self) -> bool:
        """Whether it sends the manifests that it is given."""
        return self.name in ("apply", "create", "replace")

    @property
    def dry_run(self) -> str:
        """`none`, `client` or `server`; otherwise what was written."""
        text = option.text if (option := self.option("dry-run")) else "none"
        return "client" if text in (*TRUE, "unchanged") else "none" if text in FALSE else text

    def option(self, name: str) -> Option | None:
        """The last one given, which wins."""
        return next((found for found in reversed(self.options) if found.flag and found.flag.name == name), None)

    def value(self, name: str) -> Value | None:
        option = self.option(name)
        return option.value if option and option.text else None

    def values(self, name: str) -> list[Value]:
        """Every value of a flag that may be repeated, with lists split at their commas."""
        return [
            option.value._replace(text=part)
            for option in self.options
            if option.flag and option.flag.name == name and option.value
            for part in (option.text.split(",") if option.flag.type in ("list", "pairs") else [option.text])
            if part
        ]

    def is_on(self, name: str) -> bool | None:
        """Whether a flag is set to something that takes effect, or None if that cannot be known."""
        if not (option := self.option(name)) or not option.flag:
            return False
        if option.flag.type in ("text", "list", "pairs") and not option.flag.optional:
            text = option.text if option.flag.type == "text" else "".join(value.text for value in self.values(name))
            return bool(text) if text.strip(UNKNOWN) or not text else None
        if UNKNOWN in option.text:
            return None
        idle = {"int": ("-1",), "duration": ("0", "0s")}.get(option.flag.type, (*FALSE, "none"))
        return option.text not in idle


@lru_cache(maxsize=8192)
def parse(words: tuple[Value, ...]) -> Invocation:
    """`words` are those after the program's name."""
    command, rest = subcommand(""), list(words)
    while (index := _first_argument(command, rest)) is not None and rest[index].text in command.children:
        command = subcommand(command.children[rest.pop(index).text])
    line = _read_words(command, rest[::-1])
    # `apply` and `create` also run by themselves, and then such a word is only one argument too many.
    by_itself = command.name == "cluster-info" or line.option("filename") or line.option("kustomize")
    return line._replace(stray=rest[index]) if index is not None and command.children and not by_itself else line


def _read_words(command: Subcommand, rest: list[Value]) -> Invocation:
    """`rest` is in reverse order."""
    options: list[Option] = []
    args: list[Value] = []
    trailing, is_open = None, any(word.splits for word in rest)
    while rest:
        word = rest.pop()
        if word.text == "--":
            trailing = tuple(reversed(rest))
            break
        if not _is_flag(word):
            args.append(word)
            is_open = is_open or word.text.startswith(UNKNOWN)
            if word.splits and command.name in TAKES_COMMAND and len(args) > 1:
                args += reversed(rest)  # it may hold the `--`
                break
        elif found := _options(command, word, rest):
            options += found
        else:
            is_open = True
    return Invocation(command.name, tuple(options), tuple(args), trailing, is_open, None)


def _is_flag(word: Value) -> bool:
    return word.text.startswith("-") and word.text != "-"


def _first_argument(command: Subcommand, words: Sequence[Value]) -> int | None:
    """Where cobra looks for a subcommand. It takes a flag that it does not know yet to have a value."""
    index = 0
    while index < len(words) and (text := words[index].text) != "--":
        flag = command.flags.get(text)
        alone = "=" not in text and (text.startswith("--") or len(text) == 2)
        if (text and not text.startswith("-")) or (alone and UNKNOWN in text):
            return index
        index += 2 if alone and not (flag and flag.optional) else 1
    return None


def _options(command: Subcommand, word: Value, rest: list[Value]) -> list[Option]:
    """The flags in one word, or none if a name cannot be known. `rest` is reversed, and may give up a value."""
    if word.text.startswith("--"):
        name, equals, attached = word.text.partition("=")
        name = name.replace("_", "-")
        return [] if UNKNOWN in name else [_option(command, name, word, attached if equals else None, rest)]
    found = []
    for index, letter in enumerate(word.text[1:], 2):
        if letter == UNKNOWN:
            return []
        flag, tail = command.flags.get(f"-{letter}"), word.text[index:]
        if flag and flag.optional and tail and not tail.startswith("="):
            found.append(Option(f"-{letter}", word, flag, None))
        else:
            return [*found, _option(command, f"-{letter}", word, tail.removeprefix("=") if tail else None, rest)]
    return found


def _option(command: Subcommand, spelling: str, word: Value, attached: str | None, rest: list[Value]) -> Option:
    flag = command.flags.get(spelling)
    if attached is not None:
        return Option(spelling, word, flag, word._replace(text=attached))
    if flag and not flag.optional and rest:
        return Option(spelling, word, flag, rest.pop())
    return Option(spelling, word, flag, None, rest[-1] if rest and not _is_flag(rest[-1]) else None)
