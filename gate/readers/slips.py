"""Names the cause of a syntax error that a chat window or an editor left, and that cannot be seen on the line."""

import re

from policies.model.source import Location, Text

_SLIPS = (
    (r"^\s*```", "Remove the Markdown fence."),
    (r"^(<{7}|={7}|>{7})( |$)", "Resolve the merge conflict."),
    ("[\xa0\u2002-\u200b\u202f\ufeff]", "{} holds a non-breaking or invisible space: type a plain one."),
    ("[\u2018\u2019\u201c\u201d]", "{} holds a typographic quote: type a plain one."),
    ("\r", "The file's lines end in a lone carriage return: save it with LF."),
)
_IN_YAML = ((r"^ *\t", "{} is indented with a tab: YAML takes only spaces."),)


def slip_near(text: Text | None, at: Location, is_yaml: bool) -> str | None:
    """A parser often stops on the line after the slip."""
    if not text:
        return None
    for number in filter(None, (at.line, at.line - 1)):
        line = text.line(number)
        for pattern, fix in _SLIPS + _IN_YAML * is_yaml:
            if re.search(pattern, line):
                return fix.format("This line" if number == at.line else "The line above")
    return None
