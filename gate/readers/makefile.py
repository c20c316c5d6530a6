"""GNU Makefiles: variables, conditionals, includes and rules. What a function or a command would give is UNKNOWN."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from gate.readers.reading import Reading
from policies.model.shell import Place
from policies.model.source import UNKNOWN, Env, Text, Value
from policies.model.symbols import symbol

_LINE = r"(?m)^(?:[^\\\n]|\\[\s\S]?)*+"
_ASSIGNMENT = r"(?s)((?:(?:export|override)\s+)*)([\w.-]+)\s*(:{0,3}=|[?+!]=)\s*(.*)"
_OF_GIT = {"shell git rev-parse HEAD": "commit", "shell git rev-parse --short HEAD": "commit:short"}
_MAX_NESTING = 30
_MAX_EXPANSIONS = 100_000

Pairs = tuple[tuple[str, Value], ...]


class Target(NamedTuple):
    prerequisites: list[str]
    recipe: list[Text]
    variables: dict[str, Value]
    stem: str = ""


def read_makefile(reading: Reading, path: str, env: Env, overrides: Mapping[str, Value], place: Place) -> "Makefile":
    """Each trial of a script, and each job of a matrix, runs make in the same way again."""
    makefile = _read(reading, path, tuple(env.values.items()), env.open, tuple(overrides.items()), place)
    makefile.expansions = 0
    return makefile


@lru_cache(maxsize=64)
def _read(reading: Reading, path: str, env: Pairs, is_open: bool, overrides: Pairs, place: Place) -> "Makefile":
    makefile = Makefile(reading, Env(dict(env), is_open), dict(overrides), place)
    makefile.read(path)
    return makefile


class Makefile:
    def __init__(self, reading: Reading, env: Env, overrides: Mapping[str, Value], place: Place) -> None:
        self._reading, self._env, self._overrides, self._place = reading, env, overrides, place
        self._variables: dict[str, Value] = {}
        self._exported: set[str] = set()
        self._included: set[str] = set()
        self._exports_all = self._includes_unseen = False
        self.expansions = 0
        self.targets: dict[str, Target] = {}

    @property
    def default_goal(self) -> str:
        chosen = self._variables.get(".DEFAULT_GOAL")
        return chosen.text if chosen else next((name for name in self.targets if name[0] not in ".%"), "")

    def target(self, name: str) -> Target | None:
        for pattern, target in () if name in self.targets else self.targets.items():
            if "%" in pattern[1:] and (found := re.fullmatch(re.escape(pattern).replace("%", "(.+)"), name)):
                return target._replace(stem=found[1])
        return self.targets.get(name)

    def shell(self) -> list[str]:
        settings = (self._variables.get(name) for name in ("SHELL", ".SHELLFLAGS"))
        shell, flags = (self._expand(setting.text, {}).split() if setting else [] for setting in settings)
        words = [word for word in shell if not word.endswith("/env") and word != "env"] or ["sh"]
        return ["bash" if UNKNOWN in words[0] else words[0], *words[1:], *flags]

    def environment(self, target: Target) -> Env:
        everything = self._exports_all or ".EXPORT_ALL_VARIABLES" in self.targets
        values = {
            name: value._replace(text=self._expand(value.text, {}))
            for name, value in {**self._variables, **target.variables}.items()
            if everything or name in self._exported or name in self._env.values
        }
        return self._env.plus({**values, **self._overrides}, open=self._includes_unseen)

    def commands(self, name: str, target: Target) -> Iterator[Text]:
        local = {key: value.text for key, value in target.variables.items()}
        local |= {"@": name, "*": target.stem or UNKNOWN, "<": [*target.prerequisites, ""][0]}
        lines = [line.rewritten(self._expand(line.value.replace("\n\t", "\n"), local)) for line in target.recipe]
        if ".ONESHELL" in self.targets and lines:
            bodies = [lines[0].value, *(line.value.lstrip("@+-\t ") for line in lines[1:])]
            yield Text("\n".join(bodies), lines[0].at, "\n\t".join(line.raw for line in lines))
            return
        for line in lines:
            # A variable made with `define` holds several lines, and each is a command.
            yield from (line.part(*piece.span()) for piece in re.finditer(_LINE, line.value) if piece[0].strip())

    def read(self, path: str) -> None:
        if path in self._included or not (text := self._reading.source(path)):
            return
        self._included.add(path)
        self._reading.count("scripts", path)
        branches: list[list[bool | None]] = []  # for each open `if`: whether each branch so far is taken
        current: list[Target] = []
        lines = re.finditer(_LINE, text.value)
        for match in lines:
            taken = [False if True in ours[:-1] else ours[-1] and (None not in ours or None) for ours in branches]
            if match[0].startswith("\t") and current:
                for target in current if False not in taken else ():
                    target.recipe.append(text.part(match.start() + 1, match.end()))
                continue
            line = re.sub(r"\s*\\\n\s*", " ", re.sub(r"(?s)(?<!\\)#.*", "", match[0])).strip()
            keyword, _, rest = re.sub(r"[\s(]", r" \g<0>", line, count=1).partition(" ")
            if keyword in ("ifeq", "ifneq", "ifdef", "ifndef"):
                branches.append([self._holds(keyword, rest.strip())])
            elif keyword == "else" and branches:
                condition = re.match(r"\s*(\w+)\s*(.*)", rest)
                branches[-1].append(self._holds(condition[1], condition[2]) if condition else True)
            elif keyword == "endif" and branches:
                branches.pop()
            elif keyword == "define":
                body = "\n".join(takewhile(lambda inner: inner.strip() != "endef", (inner[0] for inner in lines)))
                self._variables[rest.strip(" \t:=")] = Value(body, text.locate(match.start()))
            elif line and False not in taken:
                at = text.locate(match.start(), len(match[0].partition("\n")[0]))
                current = self._statement(Value(line, at), None in taken)
                if current and (inline := re.match(r"[^;=#]*;", match[0])):
                    current[0].recipe.append(text.part(match.start() + inline.end(), match.end()))

    def _statement(self, line: Value, uncertain: bool) -> list[Target]:
        """The targets whose recipe may follow."""
        keyword, *names = line.text.split()
        if assignment := re.fullmatch(_ASSIGNMENT, line.text):
            self._assign(assignment, line, uncertain, self._variables)
        elif keyword == "export":
            self._exports_all |= not names or any("$" in name for name in names)
            self._exported.update(names)
        elif keyword in ("include", "-include", "sinclude"):
            for name in self._expand(" ".join(names), {}).split():
                path = self._place.find(name, self._reading.index)
                self._includes_unseen |= not path
                if path and self._reading.index.is_file(path):
                    self.read(path)
        elif rule := re.fullmatch(r"(?s)((?:[^:$]|\$\([^)]*\)|\$)+?)\s*::?\s*([^;]*)(;.*)?", line.text):
            targets = [self.targets.setdefault(name, Target([], [], {})) for name in self._expand(rule[1], {}).split()]
            for target in targets:
                if assignment := re.fullmatch(_ASSIGNMENT, rule[2]):
                    self._assign(assignment, line, uncertain, target.variables)
                else:
                    target.prerequisites.extend(self._expand(rule[2], {}).replace("|", " ").split())
            return targets
        return []

    def _assign(self, assignment: re.Match[str], line: Value, uncertain: bool, into: dict[str, Value]) -> None:
        modifiers, name, sign, text = assignment.groups()
        if "export" in modifiers:
            self._exported.add(name)
        if sign == "?=" and (name in into or name in self._env.values):
            return
        if uncertain or sign == "!=" or (sign == "?=" and self._env.open):
            text = UNKNOWN
        elif sign == "+=":
            text = f"{self._raw(name)} {text}"
        elif sign.startswith(":"):
            text = self._expand(text, {}).replace("$", "$$")
        into[name] = Value(text, line.at)

    def _holds(self, keyword: str, condition: str) -> bool | None:
        if keyword.endswith("def"):
            left, right = self._raw(condition), ""
        elif sides := re.fullmatch(r"\(\s*((?:[^,(]|\([^)]*\))*),\s*(.*)\)|[\"'](.*)[\"']\s+[\"'](.*)[\"']", condition):
            left, right = (self._expand(side, {}) for side in sides.groups() if side is not None)
        else:
            return None
        return None if UNKNOWN in left + right else (left == right) == (keyword in ("ifeq", "ifndef"))

    def _raw(self, name: str) -> str:
        builtin = {"MAKE": "make", "CURDIR": self._place.cwd, "PWD": self._place.cwd}.get(name)
        value = self._overrides.get(name) or self._variables.get(name) or self._env.values.get(name)
        if self._reading.is_symbolic and not value and not builtin:
            return symbol(_OF_GIT.get(name, f"${name}")) if name.isidentifier() or name in _OF_GIT else UNKNOWN
        return value.text if value else builtin or UNKNOWN

    def _expand(self, text: str, local: Mapping[str, str], depth: int = 0) -> str:
        pieces: list[str] = []
        position = 0
        while (dollar := text.find("$", position)) >= 0:
            end = _reference_end(text, dollar)
            name = text[dollar + 2 : end - 1] if end - dollar > 2 else text[dollar + 1 : end]
            pieces += (text[position:dollar], "$" if name == "$" else self._reference(name, local, depth + 1))
            position = end
        return "".join(pieces) + text[position:]

    def _reference(self, name: str, local: Mapping[str, str], depth: int) -> str:
        self.expansions += 1
        if depth > _MAX_NESTING or self.expansions > _MAX_EXPANSIONS:
            return UNKNOWN
        if name.startswith("call ") and not re.search(r"\([^)]*,", name):
            name, *arguments = (self._expand(part, local, depth) for part in name[5:].split(","))
            numbered = {str(number): argument.replace("$", "$$") for number, argument in enumerate(arguments, 1)}
            name, local = name.strip(), {**local, **numbered}
        elif name.startswith(("info ", "warning ", "eval ")):
            return ""
        name = self._expand(name, local, depth)
        return self._expand(
            local[name] if name in local and name not in self._overrides else self._raw(name), local, depth
        )


def _reference_end(text: str, dollar: int) -> int:
    opener = text[dollar + 1 : dollar + 2]
    if opener not in ("(", "{"):
        return dollar + 2
    depth = 0
    for bracket in re.compile("[()]" if opener == "(" else "[{}]").finditer(text, dollar):
        depth += 1 if bracket[0] == opener else -1
        if not depth:
            return bracket.end()
    return len(text)
