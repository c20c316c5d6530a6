from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.secret import SecretLiteral
from policies.rule import Example, Finding, Rule, Severity
from policies.rules.secret._wording import HARM, by_mistake, called


def check(model: Model) -> Iterator[Finding]:
    real = (s for s in model.secrets if s.looks == "issued" or (s.looks != "placeholder" and s.form != "fallback"))
    for same, severity in by_mistake(real, _severity):
        secret = same[0]
        what = secret.issuer or (called(secret) if " " in secret.name else f"the value of {called(secret)}")
        yield Finding(
            f"{what} is written out, so {HARM[secret.kind]}",
            "Replace the secret, since git keeps it, and take the new one from outside the repository.",
            secret.name,
            (*(each.at.labelled("written here") for each in same), *secret.sides),
            severity,
        )


def _severity(secret: SecretLiteral) -> Severity | None:
    if secret.reach == "nowhere":
        return None
    if secret.looks == "issued" or (secret.declared and secret.looks == "random"):
        return "error"
    if secret.reach == "unknown":
        return "warning" if secret.looks == "random" else None
    if secret.declared and (secret.form == "setting" or secret.name.isupper()):
        return "error"
    if secret.looks == "random":
        # Many a key in code is meant to be public: for maps, analytics, or a desktop client's sign-in. So is a salt.
        is_doubtful = secret.form == "constant" and secret.kind == "token" and not secret.name.isupper()
        return "warning" if is_doubtful or secret.name.lower().endswith("salt") else "error"
    if secret.form == "constant":
        return "warning" if secret.name.isupper() and secret.kind == "key" and "SECRET" in secret.name else None
    return "warning" if secret.looks != "local" and secret.kind != "token" else None


_POD = (
    "apiVersion: v1\nkind: Pod\nmetadata:\n  name: orders\nspec:\n  containers:\n    - name: orders\n"
    "      image: registry.example.com/shop/orders:1.8.0\n      env:\n        - name: DB_PASSWORD\n          {}\n"
)

RULE = Rule(
    "secret/committed",
    "error",
    "A real credential is written in a deployed file",
    "A provider's token, a private key, a password in a URL or a generated secret stays in git's history and in every "
    "clone. Base64 in a Secret hides nothing. With `secret: true` in gate.yaml, any value for that variable is an "
    "error; otherwise a value that does not look generated is at most a warning.",
    Example(
        "k8s/pod.yaml",
        _POD.format("value: q7Rv2xLp9Tz4"),
        _POD.format("valueFrom: {secretKeyRef: {name: orders, key: db-password}}"),
    ),
    check,
)
