from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule


def check(model: Model) -> Iterator[Finding]:
    for mention in model.versions:
        # `8.0` read as `8` is still the version that was meant.
        if mention.typed and not mention.value.text.endswith(".0"):
            name, read = mention.name, mention.value.text
            yield Finding(
                f"YAML reads an unquoted {mention.typed} as the number {read}, so this asks for {name} {read}",
                f'Write "{mention.typed}", with the quotes.',
                mention.plain_subject,
                mention.sides,
                "error" if mention.tool in ("python", "go", "kubernetes") else "warning",
            )


_WORKFLOW = (
    "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/setup-python@v5\n"
    "        with:\n          python-version: {}\n"
)

RULE = Rule(
    "version/unquoted",
    "error",
    "YAML drops the last zero of an unquoted version",
    "`3.10` without quotes is a number, and the same number as `3.1`. The job then asks for Python 3.1 or Go 1.2, "
    "which cannot be installed or cannot build the project. For Node it gets an older release of the same line, which "
    "is a warning.",
    Example(".github/workflows/test.yml", _WORKFLOW.format("3.10"), _WORKFLOW.format('"3.10"')),
    check,
)
