"""What the secret rules say alike."""

from collections.abc import Callable, Iterable

from assertions.placeholders import words_of
from policies.model.secret import Kind, SecretLiteral
from policies.rule import Severity

HARM: dict[Kind, str] = {
    "key": "anyone who can read the repository can forge or read what it protects",
    "password": "anyone who can read the repository knows it",
    "token": "anyone who can read the repository can use it",
}


def called(secret: SecretLiteral) -> str:
    return secret.name if " " in secret.name else f"`{secret.name}`"


def by_mistake(
    secrets: Iterable[SecretLiteral], severity_of: Callable[[SecretLiteral], Severity | None]
) -> list[tuple[list[SecretLiteral], Severity]]:
    """An error is one for each name and file. A warning is one for each name, however many files repeat it."""
    groups: dict[object, tuple[list[SecretLiteral], Severity]] = {}
    for secret in secrets:
        if severity := severity_of(secret):
            where = (secret.at.path, secret.looks) if severity == "error" else None
            groups.setdefault(("".join(words_of(secret.name)), where), ([], severity))[0].append(secret)
    return list(groups.values())
