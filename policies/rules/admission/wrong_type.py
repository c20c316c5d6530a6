from collections.abc import Iterator

from policies.model.node import Path
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.model.submission import Submission, field_name
from policies.rule import Example, Finding, Gap, Rule, gap_at
from policies.rules.admission._misfits import misfit_findings


def check(model: Model) -> Iterator[Finding | Gap]:
    yield from misfit_findings(model, "wrong-type")
    for destination in model.destinations:
        for submission in destination.submissions:
            unknown = [path for path in submission.unknown if not _is_made_by_a_tool(submission, path)]
            if unknown and submission.schema != "none":
                first, *more = dict.fromkeys(unknown)
                name = f"`{field_name(first)}`" if first else "a part"
                what = f"{name} and {len(more)} more fields" if more else name
                why = f"{what} of {submission.subject} {'are' if more else 'is'} filled in by the deploy"
                yield gap_at(submission.written(first).at, why)


def _is_made_by_a_tool(submission: Submission, path: Path) -> bool:
    """What SOPS decrypts or a chart generates for a Secret or a CA bundle, where any bytes will do."""
    is_opaque = path[-1:] == ("caBundle",) or (submission.kind == "Secret" and path[:1] in (("data",), ("stringData",)))
    return is_opaque and submission.written(path).text == UNKNOWN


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
