"""Values in text that is read line by line: shell scripts, `.env` and property files, Terraform and templates."""

import re
from collections.abc import Iterator

from gate.readers.secrets.candidates import Candidate, Names
from gate.readers.secrets.places import Syntax
from gate.readers.secrets.surroundings import Surroundings
from policies.model.secret import Form, Reach
from policies.model.source import Text

_QUOTED = r""""(?P<double>[^"\n]*+)"|'(?P<single>[^'\n]*+)'"""
_TO_LINE_END = rf"""(?:{_QUOTED}|(?P<bare>[^\s"'#\[{{|>&*!]\S*+)(?=[ \t]*(?:#|\n|$)))"""
_NAME_THEN_VALUE = r"""["']?,?\s*["']?value["']?[ \t]*[:=][ \t]*"""
_AFTER_NAME: dict[Syntax, tuple[tuple[Form, str], ...]] = {
    "shell": (("setting", rf"""=(?:{_QUOTED}|(?P<bare>[^\s"'`;&|()<\\]++))(?![^\s"';&|)])"""),),
    "settings": (
        ("setting", rf"""["']?[ \t]*[=:][ \t]*{_TO_LINE_END}"""),
        ("setting", _NAME_THEN_VALUE + _TO_LINE_END),
        ("fallback", rf"""[ \t]*\|[ \t]*default[ \t(]+(?:{_QUOTED})"""),
    ),
    "terraform": (
        ("setting", rf""""?[ \t]*[=:][ \t]*(?:{_QUOTED})"""),
        ("setting", rf"{_NAME_THEN_VALUE}(?:{_QUOTED})"),
        ("fallback", rf""""\s*\{{[^{{}}]{{0,400}}?\bdefault\s*=\s*(?:{_QUOTED})"""),
    ),
}
# The shell's `${X:-default}` and `${X:=default}`, and Spring's `${X:default}`.
_EXPANSION = (
    r"""\$\{(?P<name>[\w.-]{1,80}):(?:[-=]|(?![?+\d ]))(?P<quote>["']?)(?P<value>[^{}\n]{1,300}?)(?P=quote)\}"""
)


def in_settings(text: Text, syntax: Syntax, names: Names, around: Surroundings, reach: Reach) -> Iterator[Candidate]:
    source = text.value
    for start, end in names.spans_in(source):
        if source.endswith(("${", "$", ":", "/"), 0, start) or (syntax == "shell" and _is_printed(source, start)):
            continue
        for form, pattern in _AFTER_NAME[syntax]:
            if (found := re.compile(pattern).match(source, end)) and not around.is_comment(start):
                group = found.lastgroup or 0
                at = text.locate(found.start(group), len(found[group]))
                # `jwt.secret` is one name in a property file.
                owner = re.search(r"\w+\.$", source[max(start - 20, 0) : start])
                name = (owner[0] if owner else "") + source[start:end].lstrip("-")
                when_empty = re.search(rf"-z \W+{source[start:end]}\b", source[max(start - 300, 0) : start])
                if names.kind(name):
                    yield Candidate(name, found[group], at, "fallback" if when_empty else form, reach)


def _is_printed(source: str, offset: int) -> bool:
    """Whether the line is a message for the user, such as `echo "export TOKEN=your-token"`."""
    line = source[max(offset - 300, 0) : offset].rpartition("\n")[2] + source[offset : offset + 300].partition("\n")[0]
    return bool(re.match(r"\s*@?(?:echo|printf|log\w*|info|warn\w*|error|die)\s", line)) and not re.search(
        r"\s(?:>>?(?!&2)|\|)", line
    )


def in_expansions(text: Text, names: Names, around: Surroundings, reach: Reach) -> Iterator[Candidate]:
    if "${" not in text.value:
        return
    for found in re.finditer(_EXPANSION, text.value):
        if names.kind(found["name"]) and not around.is_comment(found.start()):
            at = text.locate(found.start("value"), len(found["value"]))
            yield Candidate(found["name"], found["value"], at, "fallback", reach)
