"""The blocks of text that comes from outside the repository: an assistant's reply, or a file on stdin."""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from policies.model.source import Location, Text

Kind = Literal["dockerfile", "manifest", "workflow", "gitlab", "shell", "makefile", "python"]

_FENCE = r"(?P<margin>[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?)(?P<fence>`{3,}|~{3,})(?P<info>[^`]*)"
_PATH = r"(?:[\w.-]+/)*(?:[\w.-]*\.(?:ya?ml|json|dockerfile)|(?:Docker|Container)file[\w.-]*)"
_SHELLS = ("sh", "bash", "shell", "zsh", "console", "shell-session", "sh-session", "shellscript", "terminal")
_NAMED: dict[str, Kind] = {
    **dict.fromkeys(_SHELLS, "shell"),
    **dict.fromkeys(("dockerfile", "docker", "containerfile"), "dockerfile"),
    **dict.fromkeys(("make", "makefile"), "makefile"),
    **dict.fromkeys(("python", "py"), "python"),
}
_UNTAGGED = ("", "text", "txt", "plaintext")
_DATA = ("yaml", "yml", "json", "k8s", "kubernetes")
_COMMAND = r"(?m)^\s*(?:\$ |#!.*sh\b|(?:sudo +)?(?:kubectl|helm|docker|alembic|make|pip3?|uv|aws|gcloud|az|psql) )"
_JOB = "on: push\njobs:\n"
_STEPS = _JOB + "  pasted:\n    runs-on: self-hosted\n"


class Block(NamedTuple):
    kind: Kind | None  # None for YAML that is no whole manifest, workflow or job
    text: Text  # as it is read, with whatever a fragment needs around it
    line_shift: int  # from a line of `text` to the pasted text's
    column_shift: int
    named: str | None = None  # the path that the reply gives it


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
    language = re.split(r"[\s:{,]", info.lower())[0]
    indent = min((len(one) - len(one.lstrip(" ")) for one in lines if one.strip()), default=0)
    body, column = "\n".join(one[indent:] for one in lines) + "\n", column + indent
    kind, head = _NAMED.get(language), ""
    if language in _UNTAGGED and re.match(r"(\s*#.*\n)*\s*(FROM|ARG|RUN|COPY) ", body):
        kind = "dockerfile"
    elif language in _UNTAGGED and re.match(r"(\s*#.*\n)*?" + _COMMAND.removeprefix("(?m)^"), body):
        kind = "shell"
    elif language in (*_UNTAGGED, *_DATA):
        kind, head = _yaml_kind(body)
        kind = kind or ("shell" if language in _UNTAGGED and re.search(_COMMAND, body) else None)
    if not body.strip() or not (kind or language in _DATA):
        return
    if kind == "dockerfile" and not re.search(r"(?im)^\s*FROM\s", body):
        head = "FROM unknown\n"
    if kind == "shell":
        yield Block(kind, Text(_commands(body), Location(source)), line, column)
        return
    nesting = len(head) - len(head.rstrip(" "))
    body = head.rstrip(" ") + "".join(" " * nesting + one for one in body.splitlines(keepends=True))
    hints = (info.partition(language)[2] if language else "", lines[0] if lines[0].startswith("#") else "", above)
    paths = (re.findall(rf"(?<![\w./-]){_PATH}(?![\w/])", hint) for hint in hints)
    named = next((posixpath.normpath(found[0].rstrip(".")) for found in paths if len(found) == 1), None)
    yield Block(kind, Text(body, Location(source)), line - head.count("\n"), column - nesting, None if head else named)


def _yaml_kind(body: str) -> tuple[Kind | None, str]:
    """What the YAML is, and the lines that a fragment lacks above it, ending with its indentation."""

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
    return ("gitlab" if has(r"^ +script:") else None), ""


def _commands(body: str) -> str:
    """Blanks a session's prompts and output, and makes a `<placeholder>` unknown, leaving every column as it was."""
    lines = body.split("\n")
    if any(line.startswith("$ ") for line in lines):
        kept, heredoc, goes_on = [], None, False
        for line in lines:
            is_input = line.startswith("$ ") or goes_on or heredoc is not None
            kept.append(re.sub(r"^[$>] ", "  ", line) if is_input else "")
            opened = re.search(r"(?<!<)<<-?\s*['\"]?(\w+)", line) if is_input and heredoc is None else None
            heredoc = opened[1] if opened else None if kept[-1].strip() == heredoc else heredoc
            goes_on = is_input and line.endswith(("\\", "|", "&&"))
        lines = kept
    placeholder = r"(?<!<)<[A-Za-z][\w./:|-]*(?: [a-z][\w-]*){0,3}>|(?<= )\.\.\.(?= |$)"
    return re.sub(placeholder, lambda found: "$" + "_" * (len(found[0]) - 1), "\n".join(lines), flags=re.M)
