"""Splits a Dockerfile into instructions, as BuildKit's parser does."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from gate.readers.dockerfile.expansion import BadWord, expand
from policies.model.source import Location, Text, Value
from policies.patterns import lazy_pattern

_BLANKS = lazy_pattern(r"[\t\v\f\r ]+")
_DIRECTIVE = lazy_pattern(r"#\s*(syntax|escape|check)\s*=\s*(\S.*)", re.I)
_HEREDOC = lazy_pattern(r"\d*<<(-?+)\s*([^<]+)")
_SHELL_WORD = lazy_pattern(r"""(?:<<[ \t\r]*|\\.?|'[^']*'|"(?:\\.|[^"\\])*"|\$\{[^}]*\}|\S)+""")


class Refused(Exception):
    """BuildKit would not build the file."""

    def __init__(self, message: str, fix: str, at: Location) -> None:
        super().__init__(message)
        self.message, self.fix, self.at = message, fix, at


class Heredoc(NamedTuple):
    name: str
    body: Text


class Instruction(NamedTuple):
    keyword: str  # in upper case
    at: Location
    flags: tuple[Value, ...]
    args: tuple[Value, ...]  # not yet expanded; for `ENV` and `LABEL`, each name and then its value
    is_json: bool
    rest: Text  # all that follows the flags, heredocs included
    heredocs: tuple[Heredoc, ...] = ()
    trigger: "Instruction | None" = None  # of `ONBUILD`

    def flag(self, name: str) -> list[Value]:
        prefix = f"--{name}="
        return [flag._replace(text=flag.text[len(prefix) :]) for flag in self.flags if flag.text.startswith(prefix)]


class Parsed(NamedTuple):
    instructions: tuple[Instruction, ...]
    escape: str


def _directives(text: Text) -> dict[str, Value]:
    """The `# name=value` lines at the very top."""
    found: dict[str, Value] = {}
    for start, line in _lines(text):
        if not (directive := _DIRECTIVE.fullmatch(line.strip())):
            break
        name, at = directive[1].lower(), text.locate(start, len(line))
        if name in found:
            raise Refused(f"the `{name}` directive is given twice", "Keep one of them.", at)
        found[name] = Value(directive[2], at)
    return found


def frontend(text: Text) -> str | None:
    """The image that is to read the file. BuildKit also finds it below a `#!` line, and in other languages' forms."""
    if text.value.startswith("#!"):
        text = text.part(len(text.value.partition("\n")[0]) + 1, len(text.value))
    if foreign := re.match(r'//\s*syntax\s*=\s*(\S+)|\{\s*"syntax":\s*"([^"]+)".*\}\s*$', text.value, re.S):
        return foreign[1] or foreign[2]
    named = _directives(text).get("syntax")
    return named.text.split()[0] if named else None


def parse(text: Text) -> Parsed:
    escape, at, _ = _directives(text).get("escape", Value("\\", text.at))
    if escape not in ("\\", "`"):
        raise Refused("the escape character must be a backslash or a backtick", "Use one of the two.", at)
    lines = _lines(text)
    instructions = tuple(
        _read(text, start, line, lines, escape) for start, line in lines if not _is_comment_or_blank(line)
    )
    if not instructions:
        raise Refused("the file holds no instruction", "Start it with `FROM`, or delete it.", text.at)
    return Parsed(instructions, escape)


def heredoc_marker(word: str) -> tuple[str, bool] | None:
    """For a word such as `<<-EOF`: the name that ends the heredoc, and whether leading tabs are dropped."""
    if not (marker := _HEREDOC.fullmatch(word)) or not _SHELL_WORD.fullmatch(marker[2]):
        return None
    try:
        return expand(marker[2], lambda name: "$" + name), bool(marker[1])
    except BadWord:
        return None


def _lines(text: Text) -> Iterator[tuple[int, str]]:
    return ((line.start(), line[0].rstrip("\r\n")) for line in re.finditer(r".*\n|.+", text.value))


def _is_comment_or_blank(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _read(text: Text, start: int, line: str, lines: Iterator[tuple[int, str]], escape: str) -> Instruction:
    parts, end = [line.lstrip()], start + len(line)
    while (bare := parts[-1].rstrip(" \t")).endswith(escape) and not bare.endswith(escape * 2):
        parts[-1] = bare[:-1]
        offset, line = next((pair for pair in lines if not _is_comment_or_blank(pair[1])), (end, ""))
        parts.append(line)
        end = offset + len(line)
    joined = "".join(parts).strip()
    instruction = _split(text.part(start, end).rewritten(joined), escape)
    inner = instruction.trigger or instruction
    if "<<" not in joined or inner.keyword not in ("RUN", "COPY", "ADD") or inner.is_json:
        return instruction
    heredocs, line_end = [], end
    for word in _SHELL_WORD.findall(joined):
        if marker := heredoc_marker(word):
            body, end = _heredoc_body(text, lines, *marker, instruction.at)
            heredocs.append(Heredoc(marker[0], body))
    rest = Text(inner.rest.value + text.value[line_end:end], inner.rest.at, inner.rest.raw + text.value[line_end:end])
    inner = inner._replace(heredocs=tuple(heredocs), rest=rest)
    return instruction._replace(trigger=inner) if instruction.trigger else inner


def _heredoc_body(
    text: Text, lines: Iterator[tuple[int, str]], name: str, drops_tabs: bool, at: Location
) -> tuple[Text, int]:
    start = None
    for offset, line in lines:
        start = offset if start is None else start
        if (line.lstrip("\t") if drops_tabs else line) == name:
            body = text.part(start, offset)
            return body.rewritten(re.sub(r"(?m)^\t+", "", body.value)) if drops_tabs else body, offset + len(line)
    raise Refused(f"the heredoc `{name}` never ends", f"End it with a line that holds only `{name}`.", at)


def _split(line: Text, escape: str) -> Instruction:
    keyword = _BLANKS.split(line.value, 1)[0]
    at = line.locate(0, len(keyword))
    flags, start = _flags(line, len(keyword), escape)
    rest = line.part(start, len(line.value))
    keyword = keyword.upper()
    words, is_json = _arguments(keyword, rest.value, escape, at)
    trigger = _split(rest, escape) if keyword == "ONBUILD" and rest.value else None
    return Instruction(keyword, at, flags, _located(words, rest), is_json, rest, trigger=trigger)


def _flags(line: Text, position: int, escape: str) -> tuple[tuple[Value, ...], int]:
    escaped = re.escape(escape) + "(.?)"
    quoted = rf"""(["'])((?:{re.escape(escape)}.?|(?!\2).)*+)\2?"""
    flags = []
    while found := re.compile(rf"\s*(--(?:{quoted}|{escaped}|\S)*)").match(line.value, position):
        position = found.end()
        flag = re.sub(f"{escaped}|{quoted}", lambda part: part[1] or re.sub(escaped, r"\1", part[3] or ""), found[1])
        if flag == "--":
            break
        flags.append(Value(flag, line.locate(found.start(1), len(found[1]))))
    return tuple(flags), len(line.value) - len(line.value[position:].lstrip())


def _arguments(keyword: str, rest: str, escape: str, at: Location) -> tuple[list[str], bool]:
    if not rest:
        return [], False
    if keyword in ("ENV", "LABEL"):
        return _pairs(keyword, rest, escape, at), False
    if keyword == "ARG":
        return _quoted_words(rest, escape), False
    if keyword == "HEALTHCHECK":
        kind, *command = rest.split(None, 1)
        words, is_json = _arguments("CMD", "".join(command), escape, at)
        return [kind, *words], is_json
    takes_json = keyword in ("RUN", "CMD", "ENTRYPOINT", "SHELL", "ADD", "COPY", "VOLUME")
    if takes_json and (listed := _json_list(rest, at)) is not None:
        return listed, True
    return _BLANKS.split(rest) if keyword in ("ADD", "COPY", "VOLUME", "FROM", "EXPOSE") else [rest], False


def _json_list(rest: str, at: Location) -> list[str] | None:
    try:
        items: list[str] | None = json.loads(rest) if rest.startswith("[") else None
    except ValueError:
        return None
    if items and not all(isinstance(item, str) for item in items):
        raise Refused("a JSON list here may hold only strings", "Put each item in double quotes.", at)
    return items


def _quoted_words(rest: str, escape: str) -> list[str]:
    escaped = re.escape(escape) + ".?"
    return re.findall(rf"""(?:{escaped}|'[^']*'?|"(?:{escaped}|[^"])*+"?|\S)+""", rest)


def _pairs(keyword: str, rest: str, escape: str, at: Location) -> list[str]:
    words = _quoted_words(rest, escape)
    if "=" not in words[0]:
        if len(pair := _BLANKS.split(rest, 1)) < 2:
            raise Refused(f"`{keyword}` needs a name and a value", f"Write `{keyword} name=value`.", at)
        return pair
    if any("=" not in word for word in words):
        fix = "Write each as `name=value`, quote a value that holds spaces, and put comments on lines of their own."
        raise Refused(f"a word of this `{keyword}` has no `=`", fix, at)
    return [part for word in words for part in word.split("=", 1)]


def _located(words: list[str], rest: Text) -> tuple[Value, ...]:
    values, cursor = [], 0
    for word in words:
        found = rest.value.find(word, cursor)  # a JSON string with escapes is not found as it reads
        values.append(Value(word, rest.locate(max(found, cursor), len(word) if found >= 0 else 0)))
        cursor = max(cursor, found + len(word) if found >= 0 else 0)
    return tuple(values)
