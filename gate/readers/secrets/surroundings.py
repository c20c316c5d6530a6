"""What stands around a place in a file: a comment, a string, or a branch that production does not take."""

import re
from bisect import bisect_right
from functools import cached_property

from assertions.placeholders import words_of
from policies.model.source import Text
from policies.patterns import lazy_pattern

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_LONG_STRING = r'''"""[\s\S]*?(?:"""|\Z)|\'\'\'[\s\S]*?(?:\'\'\'|\Z)'''
_SLASHES = r"//.*|/\*[\s\S]*?(?:\*/|\Z)"
_HASH = r"(?<![^\s])#.*"
_LEXERS = {
    ("py",): rf"(?P<comment>#.*|^[ \t]*r?(?:{_LONG_STRING}))|{_LONG_STRING}|{_STRING}",
    ("rb", "ex", "exs"): rf"(?P<comment>#.*|^=begin[\s\S]*?(?:^=end|\Z)|@\w*doc {_LONG_STRING})|{_STRING}",
    ("php", "tf", "tfvars", "hcl"): rf"(?P<comment>{_SLASHES}|{_HASH})|{_STRING}",
    ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "go"): rf"(?P<comment>{_SLASHES})|{_STRING}|`[^`]*+`",
    ("rs", "java", "kt", "kts", "scala", "groovy", "cs", "swift", "dart", "c", "cc", "cpp", "gradle"): (
        rf"(?P<comment>{_SLASHES})|{_STRING}"
    ),
    ("xml", "html", "config", "vue", "svelte"): r"(?P<comment><!--[\s\S]*?(?:-->|\Z))",
    ("lua", "sql"): rf"(?P<comment>--.*)|{_STRING}",
}
_OTHER_LEXER = rf"(?P<comment>{_HASH}|^[ \t]*(?:;|//).*)|{_STRING}"

_DEVELOPMENT = frozenset(
    {"debug", "dev", "develop", "development", "local", "test", "tests", "testing", "pytest", "ci", "mock", "fake"}
)
_SIDES = _DEVELOPMENT | {"prod", "production"}
_CONDITION = lazy_pattern(r"[}\s]*(?:if|elif|elsif|else if|unless|when|case)\b")
_OTHERWISE = lazy_pattern(r"[}\s]*else\b")
_NAMED_BLOCK = lazy_pattern(
    r"""\s*(?:(?:\w+ )*(?:class|def|func|function|fn|mod|const) (?:self\.)?(\w+)|["']?(\w+)["']?\s*[:)])"""
)
_NEGATION = lazy_pattern(r"!=|-ne\b|\bnot\b|\bunless\b|!(?=[\w( ])")
_LOOK_BACK = 400


class Surroundings:
    def __init__(self, text: Text) -> None:
        self._text = text

    def is_comment(self, offset: int) -> bool:
        token = self._token_at(offset)
        return bool(token and token.lastgroup)

    def opens_string(self, offset: int) -> bool:
        """False for a quote in a comment, or inside another string."""
        token = self._token_at(offset)
        return bool(token and not token.lastgroup and token.start() == offset)

    def is_development_only(self, line: int) -> bool:
        """Blocks are told by their indentation, which serves every language."""
        own = self._text.line(line)[:500]
        choice = re.search(r"\b(?:if|unless)\b[^#]*?(?=\belse\b|[:{;#]|$)|(?<=[=:|] ).*\s\?\s", _without_prose(own))
        if choice and _side(choice[0]):
            return True
        if re.search(r"(?i)\b(?:examples?|placeholder)\W? ?[=:]", own):
            return True
        depth, in_else = _indent(own), False
        for above in reversed(self._lines[max(line - 1 - _LOOK_BACK, 0) : line - 1]):
            above = above[:500]
            if not above.strip(" \t{") or _indent(above) > depth - (not in_else):
                continue
            if re.search(r"""\b(?:openapi_)?examples?["']? ?[=:] ?[\[{]""", above):
                return True
            if _CONDITION.match(above):
                is_trial = "__main__" in above and not in_else and not self._serves
                if is_trial or _side(above) == ("production" if in_else else "development"):
                    return True
                in_else = in_else and not above.lstrip().startswith(("if", "unless"))
            elif not in_else or _indent(above) < depth:
                in_else = bool(_OTHERWISE.match(above))
                block = _NAMED_BLOCK.match(above)
                if block and _DEVELOPMENT.intersection(words_of(block[1] or block[2])):
                    return True
                if block and above in self._testing_classes:
                    return True
            depth = _indent(above)
            if not depth and not in_else:
                break
        return False

    def _token_at(self, offset: int) -> re.Match[str] | None:
        index = bisect_right(self._tokens, offset, key=re.Match.start) - 1
        return self._tokens[index] if index >= 0 and offset < self._tokens[index].end() else None

    @cached_property
    def _tokens(self) -> list[re.Match[str]]:
        suffix = self._text.at.path.rpartition(".")[2]
        lexer = next((lexer for suffixes, lexer in _LEXERS.items() if suffix in suffixes), _OTHER_LEXER)
        return list(re.finditer(lexer, self._text.value, re.M))

    @cached_property
    def _serves(self) -> bool:
        """Whether a `__main__` block is how the program starts, and not a way to try a module out."""
        return bool(re.search(r"\.(?:run|serve|start)\w*\(|\bmain\(", self._text.value.rpartition("__main__")[2]))

    @cached_property
    def _testing_classes(self) -> set[str]:
        """The first lines of the classes of Flask settings that only tests can use, whatever they are called."""
        classes = re.findall(r"(?m)^(class .*)\n((?:[ \t].*\n|\n)*)", self._text.value)
        return {head for head, body in classes if "\n    TESTING = True" in "\n" + body}

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.value.split("\n")


def _side(condition: str) -> str | None:
    """Where a condition holds, if it is about that."""
    for clause in re.split(r"\band\b|&&", condition):
        # `os.getenv("ENV", "development") == "production"` is about production.
        said = [word for word in words_of(re.sub(r""", *["']\w*["']\)""", "", clause)) if word in _SIDES]
        if said:
            negated = bool(_NEGATION.search(clause)) != bool(re.search(r"(?i)= *\W?false", clause))
            return "development" if (said[-1] in _DEVELOPMENT) != negated else "production"
    return None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _without_prose(line: str) -> str:
    """Keeps one-word strings, which conditions compare with, so that a value's own words are not read as code."""
    return re.sub(_STRING, lambda string: string[0] if string[0][1:-1].isidentifier() else '""', line)
