"""What a value looks like."""

import re

from assertions.placeholders import is_placeholder, words_of
from policies.model.credentials import Login
from policies.model.secret import Kind, Looks
from policies.model.secret_names import secret_kind
from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

# A variable, a template's hole, a marker for a substitution, or a pointer into a secret store.
_REFERENCE = lazy_pattern(
    rf"{UNKNOWN}|\$[{{(]|^\$\w+$|(?:^|[\s:/=_-])\$[A-Z_]{{2}}|\{{\{{|\{{%|<%|[#%]\{{|\{{[\w.\[\]'\"]*\}}|%\(\w+\)|^%[sv]$"
    r"|^(?:__\w+__|@[\w.]+@|%+[\w()]+%+|\{\w+\}.*)$|^\$\$|^ENC[\[(]|^\$ANSIBLE_VAULT|^<(?:path|secret):"
    r"|^(?:vault|arn|ssm|kms|file|env|secret|secrets|classpath|secretsmanager|encrypted|ref\+\w+):|^(?:projects|os\.environ)/"
    r"|^@Microsoft\.|^[a-z][a-z_-]*(?:/[a-z][a-z_-]*)+$"
)
_HASH = lazy_pattern(r"\$(?:2[aby]|argon2\w*|apr1|[156y]|pbkdf2[\w-]*)\$|pbkdf2[_:]|scrypt:|SCRAM-SHA|sha\d+:")
_NO_SECRET = lazy_pattern(
    r"(?i:true|false|yes|no|on|off|none|null|nil|undefined|empty|unset|unused|unknown|n/?a|auto|disabled|required"
    r"|optional|string|bearer|basic|not[-_ ]?(?:needed|required|used|set|configured)"
    r"|\W?(?:redacted|hidden|masked|filtered)\W?)"
    r"|[*•]+|\W{1,2}|\d{1,3}|\d+(?:ms|[smhd])|(?:~|\.{0,2})(?:/[a-z_.][\w.-]*)+/?"
    r"|[\w./-]+\.(?:pem|key|crt|json|txt|ya?ml|p12)"
    r"|-----(?:BEGIN|END) [A-Z ]+-----\s*|(?:pk_(?:live|test)|phc)_\w+|--?[a-z][a-z-]+|[\w.+-]+@[\w-]+\.[a-z.]+"
)
# From the vendors' own documentation: AWS, Azure's emulators, jwt.io, Stripe, reCAPTCHA.
_DOCUMENTED = (
    *("EXAMPLE", "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1", "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEH", "SflKxwRJSMeKKF2QT4f"),
    *("4eC39HqLyjWDarjtT1zdp7dc", "6LeIxAcTAAAAA"),
)
_STOCK = (
    r"postgres|postgresql|mysql|mariadb|root|guest|minio|minioadmin|minio123|redis|mongo|rabbitmq|neo4j|elastic|"
    r"cassandra|oracle|sa|user|changeit|ollama"
)
# Given on purpose to a client that demands a token for a service that needs none.
_STANDS_IN = r"(?:sk[-_])?(?:demo|dummy|fake|placeholder|test)(?:[-_]?(?:key|123))?"
_MARKER = lazy_pattern(r"(?i)change|replace|insert|placeholder|insecure|prod|todo|fixme|tbd|fill|your|here|xxx|<")
_THIS_MACHINE = lazy_pattern(r"localhost|127\.[\d.]+|0\.0\.0\.0|\[.*|host\.docker\.internal|.*\.localhost")
_MADE_UP_HOST = lazy_pattern(r"(?:db[-_]?)?host(?:name)?|server|(?:www\.)?(?:example|domain)\.\w+|.*your.*|[<\[].*")


def looks_of(value: str, kind: Kind = "key") -> Looks | None:
    """None for what is no secret at all: nothing, a reference, a path, a switch, a hash or a sentence."""
    value = value.strip()
    if not value or "://" in value or (len(value) > 24 and is_documented(value)):
        return None
    if _NO_SECRET.fullmatch(value[:300]) or _HASH.match(value) or (_REFERENCE.search(value) and not _is_noise(value)):
        return None
    if re.fullmatch(_STOCK, value.lower()):
        return "stock"
    if kind == "token" and re.fullmatch(_STANDS_IN, value.lower()):
        return "word"
    if is_placeholder(value):
        return "placeholder"
    if re.search(r"\s", value) or not value.isascii():
        return None
    is_chosen = kind == "password" and len(value) > 6 and re.search(r"[A-Za-z]\W?\d", value)
    return "random" if is_chosen or _is_random(value) else "word"


def looks_of_login(login: Login) -> Looks | None:
    looks = looks_of(login.password, "password")
    if looks is None:
        return None
    if _MADE_UP_HOST.fullmatch(login.host):
        return "placeholder"
    named_after_user = login.password == login.user and "." not in login.host
    if named_after_user or (looks != "random" and _THIS_MACHINE.fullmatch(login.host)):
        return "local"
    if "." in login.host:
        return "random" if looks == "word" else looks
    return "local" if looks == "stock" else looks


def is_marker(value: str) -> bool:
    return bool(_MARKER.search(value[:300]))


def is_local_url(value: str) -> bool:
    host = re.match(r"[\w+:]+://(?:[^/@]*@)?([^/:?]*)", value)
    return bool(host and (not host[1] or _THIS_MACHINE.fullmatch(host[1])))


def is_documented(credential: str) -> bool:
    """Whether it is in a provider's format only as an illustration."""
    filler = re.search(r"(?i)x{6}|0{8}|your[-_]|dummy|redacted|placeholder|example", credential[:100])
    return bool(filler) or any(known in credential for known in _DOCUMENTED) or len(set(credential[-16:])) < 5


def is_label(name: str, value: str) -> bool:
    """Whether a constant holds what a secret is called: an enum's member, a header, a field or a caption."""
    own, said = words_of(name), words_of(value)
    if value == "secret" and own != said and own[-1] in ("key", "secret") and own[0] in ("secret", "jwt", "session"):
        return False
    if re.fullmatch(r"(?i)key|token|auth|api|session|cookie|jwt|access|refresh|value", value):
        return True
    if own[-1] == "token" and re.fullmatch(r"[^\w<]+[A-Za-z]+\W*", value):
        return True  # a parser's
    if "".join(said) in "".join(own) or value.startswith(("x-", "X-", "_")):
        return True
    if not name.isupper() and secret_kind(name) == "password" and re.fullmatch(r"\w{8}(?:-\w{4}){3}-\w{12}", value):
        return True  # nobody's password is a UUID
    is_caption = " " in value and (value[0].isupper() or secret_kind(name) != "key")
    is_variable = re.fullmatch(r"[A-Z0-9]+(?:_[A-Z0-9]+)+", value) and not {"change", "your", "replace"} & set(said)
    return bool(is_caption or is_variable or re.fullmatch(r"[a-z]\w+(?:[.:/][a-z]\w+)+", value))


def _is_random(value: str) -> bool:
    """Letters and digits that take turns, or a short password with every class of character."""
    if len(value) < 8 or value.startswith(("sk_test_", "rk_test_", "AIza")):
        return False
    turns = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value[:200]))
    humps = len(re.findall(r"[a-z][A-Z]", value[:200]))
    classes = all(re.search(kind, value) for kind in (r"[a-z]", r"[A-Z]", r"\d"))
    return turns >= 4 or (classes and bool(turns >= 2 or re.search(r"[!@#$%^&*]", value))) or humps * 5 > len(value)


def _is_noise(value: str) -> bool:
    """Django's generated keys are drawn from punctuation too, so they hold `$(` or `%(` by chance."""
    return len(value) >= 50 and not re.search(r"[A-Z{\s]", value) and _is_random(value) and ":" not in value
