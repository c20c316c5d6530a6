"""The objects that a command is given with `-f`, and those that it makes by itself."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property

from policies.model.files import FileIndex
from policies.model.kubectl.calls import Call
from policies.model.kubectl.resources import builtin_kind
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model


def files_given(files: FileIndex, path: str, recursive: bool) -> list[str]:
    """The files that `-f PATH` reads."""
    if files.is_file(path):
        return [path]
    inside = (file for file in files.under(path) if recursive or posixpath.dirname(file) == path)
    return [file for file in inside if file.endswith((".yaml", ".yml", ".json"))]


def made_by_commands(calls: Iterable[Call]) -> Iterator[tuple[str, str, Call]]:
    """By kind and name: `kubectl create secret` and its like. A dry run counts, since it is piped to `apply`."""
    for call in calls:
        if (line := call.invocation) and line.args and not call.aim.throwaway and line.name.startswith("create "):
            if kind := builtin_kind(line.name.split()[1]):
                yield kind.name, line.args[0].text, call
        elif not line and "--create-namespace" in call.command.args and call.aim.namespace:
            yield "Namespace", call.aim.namespace.text, call


class Manifests:
    """Some of the objects, by file. Finding an object's file is slow, so it is done once, if at all."""

    def __init__(self, model: Model, objects: list[KubeObject]) -> None:
        self._files, self._objects = model.files, objects

    def given_to(self, call: Call) -> list[KubeObject]:
        line, stdin, found = call.invocation, call.command.stdin, []
        for value in line.values("filename") if line and self._objects else ():
            if value.text == "-" and stdin:
                lines = range(stdin.at.line, stdin.at.line + stdin.raw.count("\n") + 1)
                found += [each for each in self._by_file.get(stdin.at.path, ()) if each.node.at.line in lines]
            elif (path := call.command.place.find(value.text, self._files)) is not None:
                files = files_given(self._files, path, bool(line and line.is_on("recursive")))
                found += [each for file in files for each in self._by_file.get(file, ())]
        return found

    @cached_property
    def _by_file(self) -> dict[str, list[KubeObject]]:
        by_file: dict[str, list[KubeObject]] = {}
        for each in self._objects:
            by_file.setdefault(each.node.at.path, []).append(each)
        return by_file
