"""The operators and keywords between a script's words, and the heredocs that begin when a line ends."""

import re

from gate.readers.shell import syntax as sh
from gate.readers.shell.scanner import Scanner, ShellSyntaxError
from policies.model.source import Text
from policies.patterns import lazy_pattern

_BLANK = lazy_pattern(r"(?:[ \t]|\\\n)*+(?:#.*)?")
_OPERATOR = lazy_pattern(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_KEYWORD = lazy_pattern(
    r"(?:if|then|elif|else|fi|for|select|while|until|do|done|case|esac|in|function|time|coproc|[{}]|!(?!\()|\[\[|\]\])"
    r"(?=[ \t\n;&|()<>]|\\\n|\Z)"
)


class Tokens(Scanner):
    def __init__(self, text: Text) -> None:
        super().__init__(text)
        self._heredocs: list[sh.Redirect] = []

    def _peek(self) -> str:
        """The operator or keyword that comes next: "word" for anything else, and nothing at the end."""
        self.position = _BLANK.match(self.source, self.position).end()  # type: ignore[union-attr]
        found = _OPERATOR.match(self.source, self.position) or _KEYWORD.match(self.source, self.position)
        return found[0] if found else "word" if self.position < len(self.source) else ""

    def _take(self, *tokens: str) -> str:
        if (token := self._peek()) not in tokens:
            return ""
        self.position += len(token)
        if token == "\n":
            self._read_heredocs()
        return token

    def _skip_lines(self) -> str:
        while self._take("\n"):
            pass
        return self._peek()

    def _expect(self, token: str, opened: int) -> None:
        if self._take(token):
            return
        if self._peek():
            raise self._unexpected(f", where `{token}` should be")
        opener = re.compile(r"\w+|.").match(self.source, opened)
        raise self.error(f"no `{token}` follows this `{opener and opener[0]}`", opened)

    def _unexpected(self, detail: str = "") -> ShellSyntaxError:
        token = self._peek()
        name = {"": "end of the script", "\n": "end of the line", "word": "word"}.get(token, f"`{token}`")
        return self.error(f"unexpected {name}{detail}", self.position)

    def _read_heredocs(self) -> None:
        while self._heredocs:
            heredoc = self._heredocs.pop(0)
            parts = heredoc.target.parts
            name = "".join(
                part.text if isinstance(part, sh.Literal) else "$" + getattr(part, "name", "") for part in parts
            )
            tabs = r"\t*" if heredoc.operator == "<<-" else ""
            end = re.compile(rf"^{tabs}{re.escape(name)}(?:\n|\Z|(?=\)))", re.M).search(self.source, self.position)
            body = self.text.part(self.position, end.start() if end else len(self.source))
            self.position = end.end() if end else len(self.source)
            if tabs:
                body = body.rewritten(re.sub(r"(?m)^\t+", "", body.value))
            as_written = any(isinstance(part, sh.Literal) and part.quoted for part in parts)
            contents = (sh.Literal(body.value, True),) if as_written else type(self)(body).parts("", quoted=True)
            heredoc.target = sh.Word(contents, body.at)
