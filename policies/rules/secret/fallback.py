from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.secret import SecretLiteral
from policies.model.secret_names import is_for_another_server
from policies.rule import Example, Finding, Rule, Severity
from policies.rules.secret._wording import HARM, by_mistake, called


def check(model: Model) -> Iterator[Finding]:
    fallbacks = (secret for secret in model.secrets if secret.form == "fallback" and secret.looks != "issued")
    for same, severity in by_mistake(fallbacks, _severity):
        secret = same[0]
        is_unusable = secret.kind == "token" and secret.looks == "placeholder"
        harm = "the service starts with a secret that is not one" if is_unusable else HARM[secret.kind]
        yield Finding(
            f"wherever {called(secret)} is not set it silently falls back to a value written here, and {harm}",
            "Remove the default, so that a missing secret stops the service at start-up.",
            secret.name,
            (*(each.at.labelled("the fallback") for each in same), *secret.sides),
            severity,
        )


def _severity(secret: SecretLiteral) -> Severity | None:
    if secret.reach == "nowhere":
        return None
    if secret.reach == "unknown":
        return "warning" if secret.looks in ("placeholder", "random") else None
    if secret.declared or secret.looks == "random":
        return "error"
    # A made-up login for another server is refused there, which shows at once and opens nothing.
    is_login = secret.kind != "key" and is_for_another_server(secret.name)
    if secret.looks == "placeholder":
        return "warning" if is_login and not secret.is_marker else "error"
    if secret.looks == "local" or (secret.looks == "stock" and is_login):
        return None
    # `SESSION_KEY` may be what a cookie is called, but a key that is called a secret is one.
    return "error" if secret.kind == "key" and "secret" in secret.name.lower() else "warning"


RULE = Rule(
    "secret/fallback",
    "error",
    "A secret falls back to a value that is written in the repository",
    "A default for a key or a password turns a missing variable, which would have stopped the rollout, into a service "
    "that runs with a secret that anyone can read. A default is accepted in a development-only branch or file, when "
    "production's settings override it, and when the code refuses to start with it. A weak default for a "
    "login at another server, such as `password` for a database, is a warning.",
    Example(
        "app/settings.py",
        'import os\n\nSESSION_KEY = os.environ.get("SESSION_KEY", "dev-secret-change-before-production")\n',
        'import os\n\nSESSION_KEY = os.environ["SESSION_KEY"]\n',
    ),
    check,
)
