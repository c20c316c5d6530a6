"""Finds the field of an object that a server's message is about."""

import re
from typing import Any

from policies.apiserver.nested import as_mapping
from policies.apiserver.pods import containers_of
from policies.model.node import Path

_FIELD = (
    r'unknown field "([^"]+)"',
    r"Go struct field \w*\.(\S+) of type",
    r"at path /(\S+)",  # Kyverno
    r"(?<![\w/.-])\.?((?:spec|metadata|data|stringData)(?:\.[\w-]+|\[[^\]\s]+\])+)",
)


def path_named(text: str, body: dict[str, Any]) -> Path:
    """A field that the text spells out, or else a container that it names."""
    for pattern in _FIELD:
        if (found := re.search(pattern, text)) and (path := path_in(body, found[1], "/" if "path" in pattern else ".")):
            return path
    containers = containers_of(as_mapping(body.get("spec"))) if body.get("kind") == "Pod" else ()
    for path, container in containers:
        if re.search(rf"""["'<`]{re.escape(str(container.get("name")))}["'>`]""", text):
            return path
        if str(container.get("image")) in text:
            return (*path, "image")
    return ()


def path_in(value: Any, field: str, separator: str = ".") -> Path:
    """As far as `field` leads in `value`, and one step more if that is a key which is not written."""
    path: list[str | int] = []
    rest = field.strip(separator)
    while rest and isinstance(value, dict | list):
        bracketed = re.match(r"\[([^\]]*)\]", rest)
        word = bracketed[1] if bracketed else re.split(rf"[\[{separator}]", rest)[0]
        used = bracketed.end() if bracketed else len(word)
        if isinstance(value, dict):
            # A key may hold dots of its own.
            word, used = (rest, len(rest)) if rest in value else (word, used)
            path.append(word)
            value = value.get(word)
        elif (index := _index_in(value, word)) is None:
            break
        else:
            used = used if word.isdecimal() or bracketed else 0
            path.append(index)
            value = value[index]
        rest = rest[used:].removeprefix(separator)
    return tuple(path)


def _index_in(items: list[Any], word: str) -> int | None:
    """For `0`, for `name="web"`, or for the next key where a message gives no index."""
    if word.isdecimal():
        return int(word) if int(word) < len(items) else None
    key, equals, wanted = word.partition(",")[0].partition("=")
    mappings = ((index, one) for index, one in enumerate(items) if isinstance(one, dict) and key in one)
    return next((index for index, one in mappings if not equals or str(one[key]) == wanted.strip('"')), None)
