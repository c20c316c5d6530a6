"""The blocks of text that comes from outside the repository: an assistant's reply, or a file on stdin."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from gate.readers.typed_commands import COMMAND_LINE, as_script
from policies.model.source import Location, Text

Kind = Literal["dockerfile", "manifest", "workflow", "gitlab", "shell", "txt", "mk", "py", "js", "ts", "go"]

_FENCE = r"(?P<margin>[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}|~{3,})(?P<info>[^`]*)"
_PATH = r"(?:[\w.-]+/)*(?:[\w.-]*\.(?:ya?ml|json|dockerfile|py|txt)|(?:Docker|Container)file[\w.-]*)"
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session", "sh-session", "shellscript", "terminal")
_NAMED: dict[str, Kind] = {
    **dict.fromkeys(_SHELLS, "shell"),
    **dict.fromkeys(("dockerfile", "docker", "containerfile"), "dockerfile"),
    **dict.fromkeys(("make", "makefile"), "mk"),
    **dict.fromkeys(("python", "py"), "py"),
    **dict.fromkeys(("javascript", "js"), "js"),
    **dict.fromkeys(("typescript", "ts"), "ts"),
    "go": "go",
}
_UNTAGGED = ("", "text", "txt", "plaintext")
_DATA = ("yaml", "yml", "json", "k8s", "kubernetes")
_PROSE = (*_UNTAGGED, "output", "log", "logs", "mermaid")
_MARKDOWN = ("markdown", "md")
_ELISION = r"(?m)^( *)(?:- )?(?:\.\.\.|\u2026)(?: .*)?$|^( *)#.*(?:\.\.\.|\u2026|\b(?:existing|unchanged|rest of)\b).*$"
NO_BASE = "FROM unknown\n"
_JOB = "on: push\njobs:\n"
_STEPS = _JOB + "  pasted:\n    runs-on: self-hosted\n"


class Block(NamedTuple):
    kind: Kind | None  # None for code that is not read
    text: Text  # as it is read, with whatever a fragment needs around it
    line_shift: int  # from a line of `text` to the pasted text's
    column_shift: int
    named: str | None = None  # the path that the reply gives it
    is_elided: bool = False  # `...` stands for parts of it
    is_part: bool = False  # it needed lines above it to be a whole file
    own_lines_from: int = 1  # the lines of `text` above this one are the repository's


def blocks_of(text: Text) -> list[Block]:
    """Text with no fence is one block."""
    lines = text.value.split("\n")
    fenced = list(_fenced(lines))
    # A manifest may hold Markdown in one of its values.
    if not fenced or (not text.at.path.endswith(".md") and re.match(r"(\s*(#.*|---)\n)*apiVersion:", text.value)):
        return [] if text.at.path.endswith(".md") else list(_block(text.at.path, lines, "", 0, 0, ""))
    return [block for found in fenced for block in _block(text.at.path, *found)]


def _fenced(lines: list[str]) -> Iterator[tuple[list[str], str, int, int, str]]:
    """Each block's lines, its info string, the line and column that it starts at, and the prose just above it."""
    index = 0
    while index < len(lines):
        opening = re.fullmatch(_FENCE, lines[index])
        index += 1
        if not opening:
            continue
        start, margin = index, len(opening["margin"])
        closing = re.compile(rf"[ \t>]{{0,{margin + 3}}}{opening['fence']}+\s*")
        while index < len(lines) and not closing.fullmatch(lines[index]):
            index += 1
        body = [line[:margin].lstrip(" \t>") + line[margin:] for line in lines[start:index]]
        above = next((line for line in reversed(lines[max(start - 3, 0) : start - 1]) if line.strip()), "")
        yield body, opening["info"].strip(), start, margin, above
        index += 1


def _block(source: str, lines: list[str], info: str, line: int, column: int, above: str) -> Iterator[Block]:
    first_word = re.split(r"[\s{,]", info)[0]
    # Some tools give the file's path, or `12:20:path`, in the place of a language.
    is_path = "." in first_word.partition(":")[0] or "/" in first_word.partition(":")[0] or first_word[:1].isdigit()
    language = (re.split("[./]", first_word)[-1] if is_path else first_word.partition(":")[0]).lower()
    if language in _MARKDOWN:
        for inner, inner_info, start, margin, prose in _fenced(lines):
            yield from _block(source, inner, inner_info, line + start, column + margin, prose)
        return
    indent = min((len(one) - len(one.lstrip(" ")) for one in lines if one.strip()), default=0)
    body, column = "\n".join(one[indent:] for one in lines) + "\n", column + indent
    hints = (info if is_path else info[len(language) :], lines[0] if lines[:1] and lines[0][:1] == "#" else "", above)
    paths = (re.findall(rf"(?<![\w./-]){_PATH}(?![\w/])", hint) for hint in hints)
    named = next((posixpath.normpath(found[0].rstrip(".")) for found in paths if len(found) == 1), None)
    kind, head = _kind_of(language, body)
    kind = kind or ("txt" if re.search(r"requirements[^/]*\.txt$", named or "") else None)
    if not body.strip() or (not kind and language in _PROSE):
        return
    if kind == "shell":
        yield Block(kind, Text(as_script(body), Location(source)), line, column)
        return
    # A last line of `...` only ends a YAML document.
    body, elisions = re.subn(_ELISION, "#", body.removesuffix("\n...\n") + "\n") if info or above else (body, 0)
    nesting = len(head) - len(head.rstrip(" "))
    body = head.rstrip(" ") + "".join(" " * nesting + one for one in body.splitlines(keepends=True))
    text, shifts = Text(body, Location(source)), (line - head.count("\n"), column - nesting)
    yield Block(kind, text, *shifts, None if head or elisions else named, bool(elisions), bool(head))


def _kind_of(language: str, body: str) -> tuple[Kind | None, str]:
    """With the lines that a fragment lacks above it, ending with its indentation."""
    kind = _NAMED.get(language)
    if kind == "dockerfile" or (language in _UNTAGGED and re.match(r"(\s*#.*\n)*+\s*(FROM|ARG|RUN|COPY) ", body)):
        return "dockerfile", "" if re.search(r"(?im)^\s*FROM\s", body) else NO_BASE
    if language in _UNTAGGED and re.match(rf"(\s*#(?!!).*\n)*+\s*{COMMAND_LINE}", body):
        return "shell", ""
    if language not in (*_UNTAGGED, *_DATA):
        return kind, ""
    kind, head = _yaml_kind(body)
    return kind or ("shell" if language in _UNTAGGED and re.search(f"(?m)^{COMMAND_LINE}", body) else None), head


def _yaml_kind(body: str) -> tuple[Kind | None, str]:
    def has(pattern: str) -> bool:
        return bool(re.search(pattern, body, re.M))

    if has(r"^jobs:"):
        return "workflow", "" if has(r"""^["']?on["']?:""") else "on: push\n"
    if has(r'^(\{.*|\s*"|)apiVersion"?\s*:') and has(r'\bkind"?\s*:'):
        return "manifest", ""
    if has(r"^  runs-on:"):
        return "workflow", _JOB + "  "
    if has(r"^runs-on:"):
        return "workflow", _JOB + "  pasted:\n    "
    if has(r"^(steps:|- )") and has(r"^[ -]*(run|uses):"):
        return "workflow", _STEPS + ("    " if has("^steps:") else "    steps:\n      ")
    is_job = has(r"^ +script: *(\[|$)") or (has(r"^ +script:") and has(r"^ +(stage|extends|rules|needs|only):"))
    return ("gitlab" if is_job else None), ""
