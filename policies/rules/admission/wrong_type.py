from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.model.submission import field_name
from policies.rule import Example, Finding, Gap, Rule
from policies.rules.admission._misfits import misfit_findings


def check(model: Model) -> Iterator[Finding | Gap]:
    yield from misfit_findings(model, "wrong-type")
    for destination in model.destinations:
        for submission in destination.submissions:
            if submission.unknown and submission.schema != "none":
                first, *more = dict.fromkeys(submission.unknown)
                at, name = submission.written(first).at, f"`{field_name(first)}`" if first else "a part"
                amount = f" and {len(more)} more fields of {submission.subject} are" if more else ""
                why = f"{name}{amount or f' of {submission.subject} is'} filled in by the deploy"
                yield Gap(f"{at.path}:{at.line}", why.replace(UNKNOWN, "…"), at.path)


_SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: orders}\ndata:\n"

RULE = Rule(
    id="admission/wrong-type",
    severity="error",
    summary="A value of a type that its field does not take",
    explanation='The server decodes each field into one type: an unquoted `8080` or `yes` is not text, `"3"` is not '
    "a number, `512MB` is not a quantity, and a Secret's `data` must be base64. A value that the deploy fills in, such "
    "as `${REPLICAS}`, is listed as skipped.",
    example=Example("k8s/settings.yaml", f"{_SETTINGS}  PORT: 8080\n", f'{_SETTINGS}  PORT: "8080"\n'),
    check=check,
)
