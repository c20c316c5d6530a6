"""A command of a container, with the flags, variables and files that it is given."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING

from gate.readers.env_reads.codebase import Codebase
from gate.readers.env_reads.env_files import variables_in
from gate.readers.env_reads.launches import Site
from policies.model.env_read import Entry
from policies.model.files import is_inside
from policies.model.process import Process
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Env, Text, Value

if TYPE_CHECKING:
    from gate.readers.serving.run import Run


class Launch:
    has_unseen_settings = False  # variables that the gate cannot see may well hold an address

    def __init__(
        self, code: Codebase, model: Model, process: Process, command: Command, env: Env, entries: Sequence[Entry]
    ) -> None:
        """`env` has what the code loads from files, where that is known."""
        self.code, self.model, self.process, self.command, self.entries = code, model, process, command, entries
        self._site, self.env = Site(code, model, command, process.dockerfile), env
        self.program, self.words = _past_interpreter(command)
        if self.program == "flask":
            files = (variables_in(self.source(path)) for name in (".flaskenv", ".env") if (path := self.file(name)))
            self.env = Env({k: v for values in (*files, env.values) for k, v in values.items()}, env.open)

    @property
    def args(self) -> list[str]:
        return [word.text for word in self.words]

    def with_words(self, words: Sequence[Value]) -> "Launch":
        other = copy(self)
        other.words = words
        return other

    def value(self, text: str) -> Value:
        """Something that the command does unasked."""
        return self.command.words[0]._replace(text=text)

    def given(self, names: str) -> list[Value]:
        """The values of these flags, or else of these variables. A flag that ends the line has an empty one."""
        wanted, found = names.split(), []
        for index, word in enumerate(self.words):
            name, equals, attached = word.text.partition("=")
            if name in wanted and name.startswith("-"):
                following = self.words[index + 1 :] if not equals else ()
                found.append(following[0] if following else word._replace(text=attached))
            elif word.text[:2] in wanted and re.match(rf"-\w[\d:\[{UNKNOWN}]", word.text):
                found.append(word._replace(text=word.text[2:]))
        return found or [value for name in wanted if (value := self.env.values.get(name)) and value.text]

    def expanded(self, text: str) -> str:
        """With `$(NAME)`, `${NAME}` and `$NAME` filled in."""
        values = self.env.values
        return re.sub(r"[$%][({]?(\w+)[)}]?", lambda one: values[one[1]].text if one[1] in values else UNKNOWN, text)

    def file(self, path: str) -> str | None:
        """The repository's file that stands at this path, unless a volume or a command replaces it."""
        return None if self._is_replaced(path) else self._site.file(path)

    def may_have(self, name: str) -> bool:
        """Whether a file of this name may be in the working folder, although `file` does not find it."""
        dockerfile = self.process.dockerfile
        if not dockerfile or self._is_replaced(name):
            return True
        # A file that was copied from another stage is not followed.
        is_followed = any(found for entry in self.entries for found in self._copies_of(entry.path))
        is_followed &= not self.given("--chdir")
        return not is_followed and any(is_inside(path, dockerfile.context) for path in self.model.files.named(name))

    def has_settings(self, names: Iterable[str]) -> bool:
        """Whether one of these files may set an address."""
        stems = tuple(name.rpartition(".")[0] for name in names)
        if not stems or not self.process.dockerfile:
            return bool(stems)
        paths = self.model.files.under(self.process.dockerfile.context)
        found = (path for path in paths if posixpath.basename(path).startswith(stems))
        return any(re.search(r"(?i)\b(?:host|port|address|https|ssl\w*)\b", self.text(path)) for path in found)

    def setting(self, path: str, name: str) -> list[Value]:
        """What a Python file of settings gives to a name, one value or a list; none if it does not set it."""
        return self.run.setting(path, name) if name in self.text(path) or "*" in self.text(path) else []

    def text(self, path: str) -> str:
        return self.code.text(path)

    def source(self, path: str) -> Text | None:
        return self.code.reading.text(path)

    @cached_property
    def run(self) -> "Run":
        from gate.readers.serving.run import Run

        return Run(self.code, self.env, self.words)

    def _copies_of(self, path: str) -> Iterable[str]:
        return (mount for mount, source in self.command.place.mounts if is_inside(path, source))

    def _is_replaced(self, path: str) -> bool:
        built = self.process.dockerfile.commands if self.process.dockerfile else ()
        for command in (*built, *self.process.script.commands):
            edited = command.words if command.program in ("sed", "cp", "mv", "ln", "tee") else ()
            if any(word.text.endswith(posixpath.basename(path)) for word in (*command.writes, *edited)):
                return True
        mounts = self.process.deployed.container["volumeMounts"] if self.process.deployed else ()
        absolute = self.command.place.absolute(path) or "/" + path
        return any(is_inside(absolute, mount["mountPath"].text.rstrip("/")) for mount in mounts)


class Launches:
    def __init__(self, code: Codebase, model: Model) -> None:
        self._code, self._model = code, model
        self._entries = {(id(one.process), one.command.at): one.entries for one in model.entrances}
        self._envs = {(id(one.process), one.command.at): one.env for one in model.starts}

    def of(self, process: Process, command: Command, is_presumed: bool = False) -> Launch:
        """`is_presumed` leaves out the variables that cannot be seen."""
        key = id(process), command.at
        env = self._envs.get(key, command.env)
        env = env._replace(open=env.open and not is_presumed)
        return Launch(self._code, self._model, process, command, env, self._entries.get(key, ()))


def _past_interpreter(command: Command) -> tuple[str, Sequence[Value]]:
    """`uvicorn` and its own words for `python -m uvicorn`, and `manage.py` for `python manage.py`."""
    if re.fullmatch(r"python[\d.]*", command.program):
        for index, word in enumerate(command.words[1:], 1):
            if not word.text.startswith("-"):
                return posixpath.basename(word.text), command.words[index + 1 :]
    return command.program, command.words[1:]
