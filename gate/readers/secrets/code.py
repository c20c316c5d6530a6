"""Literals that code gives to a secret's name. The spellings differ little between languages, so one search serves."""

import re
from collections.abc import Iterator

from gate.readers.secrets.candidates import Candidate, Names
from gate.readers.secrets.surroundings import Surroundings
from gate.readers.secrets.values import is_label
from policies.model.secret import Form, Reach
from policies.model.source import Text
from policies.patterns import lazy_pattern

_STATEMENT = 500
_LITERAL = r"""(?P<literal>"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`\n]*+`)"""
_TOKEN = lazy_pattern(_LITERAL + r"|[\[\](){},;\n]")
_WRAPPER = (
    r"(?:(?:Secret\w*|\[\]byte|String::from|\w+\.from|new TextEncoder\(\)\.encode|Some|str|bytes|\w*\.?new)?\(\s*)?"
)
_OPENING = rf"\s*{_WRAPPER}[bru@]?"

# Each of these ends where the literal starts.
_ASSIGNS = rf"""["']?\]?(?P<type>\??\s*:[ \w&'|\[\].]{{1,40}}| string)?\s*(?::=|=>|=|:){_OPENING}"""
_GETS = r"""\??\s*(?:[:=](?!=)|\|\||\?|or\s+\w?["']|\.\s*(?:clone|unwrap_or|or_?[eE]lse|getOrElse))"""
_OTHERWISE = (
    r"(?:\bor|\|\|=?|\?\?=?|\?:|\?\s[^:]*\s:|\belse|Err\(\w*\) =>|None =>|\b(?:or_|unwrap_or|[oO]rElse|getOrElse)\w*\("
    r"(?:\s*(?:\|\w*\||\(\) ->)(?:\s*\{(?:[^;]*;)*)?)?|\)\s*\{|\bdefault(?:_value|Value)?\s*[=:(]|\bField\()"
    rf"{_OPENING}$"
)
_READS_WITH_DEFAULT = (
    r"\b(?P<function>[\w.]{0,40}(?i:env|conf|setting|propert|default|secret|flags?\.|fs\.)[\w.:<>]{0,40}"
    r"(?:\(\)[\w.]+)?)\(\s*(?:&[\w.]+,\s*)?"
    r"""["'](?P<variable>[\w.:-]+)["']\s*,(?:\s*cast=\w+,)?"""
)
_WRITES = r"(?i)(?:set|put|bind|add)_?(?:env|property)?$"
_WHEN_EMPTY = (
    r"""["']?[\])]*[;\s]*(?:if\s*)?\(?(?:!|not |len\()?(?P<holder>[\w.]+)(?:\)? *(?:===?|is) *(?:""|''|None|null|0))?"""
    r"(?: *\|\|[^\n{]*)?\)?\s*[{:]\s*(?:(?:log|slog|fmt|print|console|warn|#|//).*\s*){0,3}"
    rf"(?:return|[\w.]+ =){_OPENING}{_LITERAL}"
)
_STRUCT_TAG = (
    r"""[^\n]{0,200}?(?:\b(?:envDefault|env-default|default):|,\s*default=)"?(?P<value>[^"`\n]+)"(?=[^\n]*`)"""
)
_SIGNS_WITH = (
    r"(?:\bjwt\.(?:sign|verify|encode|decode)\((?:[^(),{}]|\{[^{}]{0,300}\}){1,100},|\bcookieParser\(|\bNewCookieStore\("
    rf"|\bSignedString\(|\bfrom_secret\(|\bAlgorithm\.HMAC\d+\(|\bhmacShaKeyFor\(){_OPENING}{_LITERAL}"
)
_OWNS_UP = r"(?i)(?:change|replace|not[-_]for|do[-_]not[-_]use)[-_a-z]{0,20}prod"
_TAKEN_AS_A_VALUE = r"""(?:[^=!]=|[:(]|\w\([^()\n]*,|\breturn|\bor|\|\||\?\?|-> \S+ \{)\s*b?(?P<quote>["'])[\w-]*\Z"""
_LOOKS_FOR = r"(?i)insecure|weak|forbid|known|placeholder|contains|includes|with\(|equal|\b(?:if|in|case|match)\b"
_SIGNING = r"(?i)session|jwt|cookie|\bsign|hmac"
_SIGNING_HINTS = ("jwt.", "cookieParser(", "NewCookieStore(", "SignedString(", "from_secret(", ".HMAC", "hmacSha")
# A literal that is only a part of the value, or that is compared.
_GOES_ON = lazy_pattern(r"""\s*(?:[+%]|\.(?:format|join|concat)\b|[=!]=|in\b|\.\s*\$|\|\s*["'])""")
_FROM_OUTSIDE = lazy_pattern(r"(?i)env|conf|setting|propert|\bField\(|\.string\(\)|\bstr\(\{")


def in_code(text: Text, names: Names, around: Surroundings, reach: Reach) -> Iterator[Candidate]:
    source, is_go = text.value, text.at.path.endswith(".go")
    for start, end in names.spans_in(source):
        name = source[start:end]
        if name in ("SecretStr", "SecretBytes"):  # pydantic's types
            continue
        if found := _given_to(source, start, end, names):
            form, literal = found
            first, last = literal.span("literal")
            value = source[first + 1 : last - 1]
            is_whole = not _GOES_ON.match(source, last)
            if is_whole and (form != "constant" or not is_label(name, value)) and around.opens_string(first):
                # A bare `secret` is a key only where something is signed.
                near = source[max(start - 200, 0) : end + 200]
                is_vague = name == "secret" and not re.search(_SIGNING, near) and not re.search(_OWNS_UP, value)
                at = text.locate(first + 1, len(value))
                yield Candidate(name.lstrip("-"), value, at, form, reach, "token" if is_vague else None)
        elif is_go and (tag := re.compile(_STRUCT_TAG).match(source, end, end + _STATEMENT)):
            at = text.locate(tag.start("value"), len(tag["value"]))
            yield Candidate(name, tag["value"], at, "fallback", "nowhere" if around.is_comment(start) else reach)
    yield from _without_a_name(text, around, reach)


def _without_a_name(text: Text, around: Surroundings, reach: Reach) -> Iterator[Candidate]:
    """A literal that something is signed with, or that says of itself that it is a secret to be changed."""
    source = text.value
    for said in re.finditer(_OWNS_UP, source) if "prod" in source or "PROD" in source else ():
        start = max(said.start() - 160, 0)
        used = re.search(_TAKEN_AS_A_VALUE, source[start : said.start()])
        rest = re.compile(r"""[\w!-]{0,80}(?=["'](?! *(?:[=!]=|in\b|\.(?:equals|includes))))""").match(
            source, said.end()
        )
        if used and rest and around.opens_string(first := start + used.start("quote")):
            value, line = source[first + 1 : rest.end()], source[start:first].rpartition("\n")[2]
            if re.search(r"(?i)secret|key|password|token", value) and not re.search(_LOOKS_FOR, line):
                yield Candidate("this secret", value, text.locate(first + 1, len(value)), "setting", reach, "key")
    if any(hint in source for hint in _SIGNING_HINTS):
        for call in re.finditer(_SIGNS_WITH, source):
            value = call["literal"][1:-1]
            if around.opens_string(call.start("literal")) and not _GOES_ON.match(source, call.end()):
                at = text.locate(call.start("literal") + 1, len(value))
                yield Candidate("the signing key", value, at, "setting", reach, "key")


def _given_to(source: str, start: int, end: int, names: Names) -> tuple[Form, re.Match[str]] | None:
    lead = source[max(start - 120, 0) : start]
    quoted = lead.endswith(("'", '"')) and source[end : end + 1] == lead[-1]
    in_call = quoted and lead[:-1].rstrip().endswith(("(", "[", "env ="))
    if quoted and re.search(r"&[\w.]+, .$", lead):
        in_call = True
    line = lead.rpartition("\n")[2]
    # The name is read or assigned to, and is not just an operand in a longer expression.
    is_given = quoted or re.match(_GETS, source[end : end + 80]) or re.search(r"(?i)(?:env|conf|setting)\w*\.$", lead)
    is_first_of = "cmp.Or(" in line
    for literal in _literals(source, end + quoted, in_call + is_first_of):
        between = source[end : literal.start()]
        if is_first_of and between.strip() == '"),':
            return "fallback", literal
        if assigned := re.fullmatch(_ASSIGNS, between):
            return _form_of_assignment(source, start, end, bool(assigned["type"])), literal
        if source.startswith("default", start) and re.fullmatch(rf"\(\)[^{{\n]*[{{:]\s*(?:return)?{_OPENING}", between):
            return "fallback", literal
        if is_given and re.search(_OTHERWISE, between) and not _reads_another_thing(between, names):
            outside = _FROM_OUTSIDE.search(line + between) or (in_call and _FROM_OUTSIDE.search(lead[-40:]))
            return "fallback" if outside else "constant", literal
        if "," in between and (
            read := re.search(_READS_WITH_DEFAULT + _OPENING + "$", lead + source[start : literal.start()])
        ):
            is_its_own = read["variable"].endswith(source[start:end]) or (read["variable"].isupper() and "=" in between)
            if is_its_own and not re.search(_WRITES, read["function"]) and not _reads_another_thing(between, names):
                return "fallback", literal
    if re.search(r"(?i)env\w*[.(\[][\w(]*.?$", line):
        if empty := re.compile(_WHEN_EMPTY).match(source, end, end + _STATEMENT):
            return "fallback", empty
        if default := re.compile(r"""(?:["'],|["']?[\])]? (?:or|\|\||\?\?)) *(\w+)[);\n]""").match(source, end):
            defined = re.search(rf"\b{default[1]}\b[^=\n]{{0,20}}={_OPENING}{_LITERAL}", source[:20_000])
            return ("fallback", defined) if defined else None
    return None


def _literals(source: str, position: int, depth: int) -> Iterator[re.Match[str]]:
    """The strings from `position` to the end of the expression."""
    for token in _TOKEN.finditer(source, position, position + _STATEMENT):
        mark, after = token[0], source[token.end() : token.end() + 80].lstrip()
        if token.lastgroup:
            yield token
        elif mark in "([" or (mark == "{" and (depth > 0 or after.startswith(("Ok(", "Some(", '"', "'")))):
            depth += 1
        elif mark in ")]}":
            depth -= 1
        elif mark == "\n":
            continued = source[position : token.start()].rstrip().endswith(("=", "||", "??", "\\", " or"))
            if depth <= 0 and not continued and not after.startswith((".", "||", "??", "? ", ": ")):
                return
        elif depth <= 0:
            return


def _form_of_assignment(source: str, start: int, end: int, typed: bool) -> Form:
    above = source[max(start - 200, 0) : start]
    name = re.escape(source[start:end])
    if not source.startswith(":", end) and re.search(
        rf"""if[ (]+(?:(?:not |!)[\w.]*{name}\b|[\w.]*{name} *(?:===?|is) *(?:""|''|None|null))""", above
    ):
        return "fallback"
    if re.match(r"[^{}]*\} = process\.env", source[end : end + _STATEMENT]):
        return "fallback"
    if re.search(r"except KeyError:\s*$", above):
        return "fallback"
    if typed and not above.rpartition("\n")[2].strip():
        owner = source.rfind("\nclass ", max(start - 20_000, 0), start) + 1
        if re.match(r"class \w+\(.*Settings", source[owner : owner + 200]):
            return "fallback"
    # Flask's own setting, which is no label whatever it says.
    return (
        "setting"
        if re.search(r"""app\.$|config\[["']$""", above) and name.lower().endswith("secret_key")
        else "constant"
    )


def _reads_another_thing(expression: str, names: Names) -> bool:
    """`secret = getenv("SECRET_NAME", "orders")` reads a name, whatever it is assigned to."""
    read = re.findall(r"""(?:["']|env\.)([A-Z][A-Z_0-9]+)\b""", expression)
    return any(names.hinted_in(name) and not names.kind(name) and not name.endswith("KEY") for name in read)
