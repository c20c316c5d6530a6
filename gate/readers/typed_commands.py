"""Commands as a reply or a manual shows them."""

import re

from policies.model.source import UNKNOWN

_PROMPT = r"(?:[\w.-]+@[\w.-]+(?::\S*?)? ?[$#%]|[$%\u276f]) "
_PLACEHOLDER = (
    r"(?<!<)<[A-Za-z][\w./:|-]*(?: [A-Za-z][\w-]*){0,3}>|(?<= )\.\.\.(?= |$)|(?<!\S)[./]*path/to/\S*"
    r"|(?<=[a-z]=)(?:N|[A-Z]+_[A-Z_]+|COUNT|NUMBER|PORT|SECONDS)(?= |$)"
)
_PROGRAM = r"(?:sudo +)?(?:kubectl|helm|docker|alembic|make|pip3?|uv|aws|gcloud|az|psql) "
COMMAND_LINE = rf"[ \t]*(?:{_PROMPT}|#!.*sh\b|{_PROGRAM})"


def as_script(body: str) -> str:
    """Blanks a session's prompts and output, and makes a `<placeholder>` unknown, leaving every column as it was."""
    lines = body.split("\n")
    if any(re.match(_PROMPT, line) for line in lines):
        kept, heredoc, goes_on = [], None, False
        for line in lines:
            prompt = re.match(_PROMPT + "|> " * (goes_on or heredoc is not None), line)
            is_input = bool(prompt or re.match(_PROGRAM, line)) or goes_on or heredoc is not None
            kept.append((" " * prompt.end() + line[prompt.end() :] if prompt else line) if is_input else "")
            opened = re.search(r"(?<!<)<<-?\s*['\"]?(\w+)", line) if is_input and heredoc is None else None
            heredoc = opened[1] if opened else None if kept[-1].strip() == heredoc else heredoc
            goes_on = is_input and line.endswith(("\\", "|", "&&"))
        lines = kept
    return re.sub(
        _PLACEHOLDER,
        lambda found: "$".ljust(len(found[0]), "_") if found[0][1:] else UNKNOWN,
        "\n".join(lines),
        flags=re.M,
    )
