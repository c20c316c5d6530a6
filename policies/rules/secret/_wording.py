"""What the secret rules say alike."""

from collections.abc import Iterable

from policies.model.secret import Kind, SecretLiteral

HARM: dict[Kind, str] = {
    "key": "anyone who can read the repository can forge or read what it protects",
    "password": "anyone who can read the repository knows it",
    "token": "anyone who can read the repository can use it",
}


def called(secret: SecretLiteral) -> str:
    return secret.name if " " in secret.name else f"`{secret.name}`"


def by_name_and_file(secrets: Iterable[SecretLiteral]) -> list[list[SecretLiteral]]:
    """A name that one file gives the same kind of value several times is one mistake."""
    groups: dict[object, list[SecretLiteral]] = {}
    for secret in secrets:
        groups.setdefault((secret.at.path, secret.name, secret.looks, secret.reach), []).append(secret)
    return list(groups.values())
