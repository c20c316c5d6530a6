"""The pieces of a source file that may be SQL, with comments left out."""

import ast
import re
from collections.abc import Iterator

from gate.readers.python.syntax import collect, dotted, last_name, parse_source
from policies.model.source import UNKNOWN, Location, Text
from policies.patterns import lazy_pattern

_SLASHED = (".go", ".js", ".mjs", ".cjs", ".ts", ".mts", ".tsx", ".java", ".kt", ".scala", ".cs", ".rs", ".php")
_HASHED = (".rb", ".ex")
SUFFIXES = (".py", ".sql", *_SLASHED, *_HASHED)

_VERBS = "SELECT|INSERT|UPDATE|DELETE|WITH|MERGE|REPLACE|TRUNCATE"
# A sentence starts with `Select`; a query does not.
_STARTS_QUERY = lazy_pattern(rf"(?:\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(?:{_VERBS}|{_VERBS.lower()})\s")
_SAYS = lazy_pattern(
    r"(?i)(?:^|\.)(?:print\w*|echo|debug|info|warn(?:ing)?|exception|critical|log|fatal|_|gettext)f?$"
    r"|(?:error|exception)f?$"
)
_STRING = (
    r'"""(?s:.*?)"""|(?<!\w)r(?P<hashes>#+)"(?s:.*?)"(?P=hashes)|`[^`]*`|"(?:[^"\\]|\\(?s:.))*+"|'
    r"'(?:[^'\\\n]|\\.)*+'|<<[<~-]['\"]?(?P<end>[A-Z]+)\b.*\n(?P<body>(?s:.*?))\n\s*(?P=end)\b"
)
_SLASHED_TOKEN = lazy_pattern(rf"(?P<comment>//.*|/\*(?s:.*?)\*/|(?m:^)\s*# .*)|{_STRING}")
_HASHED_TOKEN = lazy_pattern(rf"(?P<comment>#.*|@(?:module)?doc \"\"\"(?s:.*?)\"\"\")|{_STRING}")
_STATEMENT = lazy_pattern(r"(?:--.*|/\*(?s:.*?)\*/|'[^']*'|(?P<tag>\$\w*\$)(?s:.*?)(?P=tag)|[^;])+")
_RUST_TESTS = lazy_pattern(r"#\[cfg\(test\)\]\s*(?:#.*\s*)*mod \w+ \{")
_INTERPOLATION = lazy_pattern(r"[$#]\{[^{}]*\}")


def sql_texts(file: Text) -> Iterator[Text]:
    """What a program puts into one at run time is `UNKNOWN`."""
    if file.at.path.endswith(".py"):
        texts = _in_python(file)
    elif file.at.path.endswith(".sql"):
        texts = (file.part(*found.span()) for found in _STATEMENT.finditer(file.value))
    else:
        texts = _in_other_language(file)
    return (text for text in texts if _STARTS_QUERY.match(text.value))


def _in_python(file: Text) -> Iterator[Text]:
    try:
        nodes = collect([parse_source(file.value)])
    except (SyntaxError, ValueError):
        return
    passed = {id(statement.value) for statement in nodes[ast.Expr]}  # docstrings
    for call in nodes[ast.Call]:
        if _SAYS.search(dotted(call.func) or last_name(call.func)):
            passed.update(map(id, call.args))
    passed.update(id(word.value) for word in nodes[ast.keyword] if word.arg in ("help", "description", "doc", "detail"))
    sums = [node for node in nodes[ast.BinOp] if isinstance(node.op, ast.Add)]
    passed.update(id(side) for node in sums for side in (node.left, node.right))
    passed.update(id(part) for node in nodes[ast.JoinedStr] for part in node.values)
    for node in (*sums, *nodes[ast.JoinedStr], *nodes[ast.Constant]):
        if id(node) not in passed and _STARTS_QUERY.match(value := _joined(node)):
            lines = "\n".join(file.line(number) for number in range(node.lineno, node.end_lineno + 1))
            yield Text(value, Location(file.at.path, node.lineno), lines)


def _joined(node: ast.expr) -> str:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _joined(node.left) + _joined(node.right)
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_joined, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN


def _in_other_language(file: Text) -> Iterator[Text]:
    source, value, start, end = _RUST_TESTS.split(file.value)[0], "", 0, 0
    for token in (_HASHED_TOKEN if file.at.path.endswith(_HASHED) else _SLASHED_TOKEN).finditer(source):
        if token["comment"]:
            continue
        between = source[end : token.start()]
        if value and re.fullmatch(r"\s*[+.\\]\s*", between):
            value += _content(token)
        elif value and re.fullmatch(r"\s*\+\s*[\w.()]+\s*\+\s*", between):
            value += UNKNOWN + _content(token)
        else:
            if value:
                yield Text(value, file.locate(start), source[start:end])
            callee = re.search(r"([\w.]+)!?\(\s*$", between[-80:])
            value, start = "" if callee and _SAYS.search(callee[1]) else _content(token), token.start()
        end = token.end()
    if value:
        yield Text(value, file.locate(start), source[start:end])


def _content(token: re.Match[str]) -> str:
    if token["end"]:
        return _INTERPOLATION.sub(UNKNOWN, token["body"])
    inner = token[0][1:].strip("#") if token["hashes"] else token[0]
    inner = inner[3:-3] if inner.startswith('"""') else inner[1:-1]
    return _INTERPOLATION.sub(UNKNOWN, re.sub(r"\\[nrt\n]", " ", inner).replace("\\", ""))
