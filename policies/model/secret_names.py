"""Which names hold a secret. The last word decides: `SECRET_NAME` is a name, and `TOKEN_URL` a URL."""

from functools import lru_cache

from assertions.placeholders import words_of
from policies.model.secret import Kind

# Every secret's name holds one of these, in lower case.
HINTS = ("secret", "pass", "pwd", "token", "key", "salt")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_QUALIFIERS = _set("value base b bytes hex str raw plain prod production staging default fallback")
_NOT_THE_SECRET = _set(
    "existing is has use show hide enable disable allow require requires required need needs skip create generate "
    "forgot forgotten reset change confirm invalid incorrect wrong missing expired empty err error msg label header "
    "field param kind type public publishable pub site hashed encrypted sealed masked redacted example sample "
    "mock fake dummy test dev local"
)
_SIGNS = _set(
    "jwt session signing sign signature hmac encryption encrypt crypto cipher aes fernet csrf flask django "
    "nextauth master"
)
_OWN_SECRET = _SIGNS | _set("cookie app application auth token access refresh server shared")
_ISSUED = _set("api client consumer oauth webhook aws s minio stripe access license licence account service admin")
_KUBERNETES_SECRET = _set("tls ssl pull cert certs certificate ca registry docker credentials external kube volume")
_HAS_LOGIN = _set(
    "db database sql mysql postgres pg redis smtp mail email admin root user auth mq rabbit rabbitmq mongo ldap ftp"
)
_OF_A_PARSER = _set("csrf xsrf next page pad eos bos unk sep cls mask start end stop cancel continuation id injection")
_PLAIN = _set("api key secret password pass pwd passwd service bearer")
_GUARDS_ITSELF = _SIGNS | _set("admin super superuser internal webhook salt")
_JOINED = ("secretkey", "apikey", "accesskey", "privatekey", "jwtsecret", "authtoken", "apitoken", "accesstoken")


@lru_cache(maxsize=4096)
def secret_kind(name: str) -> Kind | None:
    words = [part for word in words_of(name) if not word.isdigit() for part in _parts(word)]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words:
        return None
    *others, last = words
    before = others[-1] if others else ""
    if before in _NOT_THE_SECRET or (others and others[0] in _NOT_THE_SECRET and not _SIGNS.intersection(others)):
        return None
    if last.endswith(("password", "passwd", "passphrase")) or (last in ("pass", "pwd") and before in _HAS_LOGIN):
        return "password"
    if last == "secret" and before not in _KUBERNETES_SECRET:
        return "key" if not others or before in _OWN_SECRET or before == "default" else "token"
    if last == "key" and before == "secret":
        return "token" if _ISSUED.intersection(others) else "key"
    if last == "key" and (before in _SIGNS or before in ("private", "app")):
        return "key"
    issued = (last == "key" and before in _ISSUED) or (last == "token" and before not in _OF_A_PARSER)
    return "token" if issued or (last == "salt" and others) else None


def is_for_another_server(name: str) -> bool:
    """Whether it is presented to a server that its name tells, as `SMTP_PASS` is, and guards nothing of the service."""
    words = {part for word in words_of(name) for part in _parts(word)}
    return bool(words - _OWN_SECRET - _QUALIFIERS - _PLAIN) and not words & _GUARDS_ITSELF


def _parts(word: str) -> tuple[str, ...]:
    if word not in _JOINED:
        return (word,)
    ending = next(hint for hint in HINTS if word.endswith(hint))
    return word.removesuffix(ending), ending
