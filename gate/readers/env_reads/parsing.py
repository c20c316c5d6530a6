"""Whether a variable's text can be what the code parses it as."""

import json
import re

from policies.model.env_read import Parsed

# Each takes all that any of the parsers does: Python's, pydantic's and Go's.
_TAKES = {
    "filled": r"(?s).+",
    "int": r"[+-]?(?:[\d_]+(?:\.0*)?|0[xob][\da-f_]+)",
    "float": r"[+-]?(?:[\d_.]+(?:e[+-]?\d+)?|inf(?:inity)?|nan)",
    "bool": r"[01tfyn]|true|false|yes|no|on|off",
    "duration": r"[+-]?(?:0|(?:[\d.]+[a-zµμ]{1,2})+)",
}


def parses(text: str, kind: Parsed) -> bool:
    if kind != "json":
        return bool(re.fullmatch(_TAKES[kind], text.strip(), re.I))
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
