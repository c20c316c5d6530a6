"""Pairs what a server objects to with the findings that foresaw it."""

from collections.abc import Sequence

from policies.apiserver.unknowns import overlaps
from policies.model.live import Answer, Objection
from policies.model.submission import Submission
from policies.rule import Finding

POD_REFUSED = "wiring/pod-refused"
VALIDATING = ("admission/", POD_REFUSED)
# The rules that foresee each kind of refusal.
_RULES_FOR = {
    "api": ("admission/",),
    "validation": (*VALIDATING, "policy/limit-range"),
    "reference": ("wiring/missing-reference",),
    "pod-security": ("policy/pod-security",),
    "admission-policy": ("policy/admission-policy", "policy/hardening"),
    "limit-range": ("policy/limit-range",),
    "quota": ("policy/quota",),
}
FORESEEING = tuple({rule for rules in _RULES_FOR.values() for rule in rules})


class Foreseen:
    def __init__(self, answers: Sequence[Answer], findings: Sequence[Finding]) -> None:
        self._answers = answers
        self._paired: set[int] = set()
        self.refused: list[Finding] = []  # the findings that the server refuses for too
        by_subject: dict[str, list[Finding]] = {}
        for finding in findings:
            by_subject.setdefault(finding.subject, []).append(finding)
        for submission, objection in ((answer.submission, one) for answer in answers for one in answer.objections):
            of_quota = by_subject.get(f"ResourceQuota/{objection.name}", []) if objection.by == "quota" else []
            if alike := _foreseeing(submission, objection, by_subject.get(submission.subject, []) + of_quota):
                self._paired.add(id(objection))
                self.refused += alike if objection.is_sure and not objection.is_warning else ()

    def rest(self) -> list[Answer]:
        """The answers, less what a finding already says, and less what a workload is told and its Pod too."""
        pods = (answer for answer in self._answers if answer.submission.template)
        of_pods = {_gist(answer.submission, one) for answer in pods for one in answer.objections}

        def is_new(submission: Submission, one: Objection) -> bool:
            return id(one) not in self._paired and bool(submission.template or _gist(submission, one) not in of_pods)

        return [
            answer._replace(objections=[one for one in answer.objections if is_new(answer.submission, one)])
            for answer in self._answers
        ]


def _foreseeing(submission: Submission, objection: Objection, findings: list[Finding]) -> list[Finding]:
    alike = [one for one in findings if one.rule.startswith(_RULES_FOR.get(objection.by, ()))]
    if objection.by in ("admission-policy", "reference"):
        misspelt = (one for one in findings if one.rule.startswith(VALIDATING) and objection.by == "reference")
        named = [one for one in alike if one.about and one.about.name == objection.name]
        return named or [one for one in misspelt if _is_at(one, submission, objection)]
    as_grave = alike if objection.is_warning else [one for one in alike if one.severity == "error"]
    if objection.by != "validation":
        return as_grave or alike
    same = [one for one in alike if objection.path and _is_at(one, submission, objection)]
    if "resources" in objection.path:  # a LimitRange fills in its default limit before the server validates
        same = same or [one for one in alike if one.rule == "policy/limit-range"]
    if same or objection.is_warning:
        return same
    # The server also lists what follows from a wrong field.
    is_placed = objection.path and submission.written(objection.path) and not objection.is_vague
    return [one for one in as_grave if not is_placed or _may_cause(one, submission, objection)]


def _may_cause(finding: Finding, submission: Submission, objection: Objection) -> bool:
    """The server holds its field against that of the finding, or against one beside it."""
    said, parent = objection.message.partition(": ")[2], (*submission.template, *objection.path[:-1])
    paths = [path for path in (finding.about.paths if finding.about else ()) if path]
    return any(
        str(path[-1]) in said or (len(parent) > 2 and isinstance(parent[-1], str) and path[:-1] == parent)
        for path in paths
    )


def _is_at(finding: Finding, submission: Submission, objection: Objection) -> bool:
    node = submission.written(objection.path)
    is_within = any(overlaps(path, node.path) for path in (finding.about.paths if finding.about else ()))
    return is_within or any(at[:3] in (node.at[:3], node.key_at[:3]) for at in finding.locations)


def _gist(submission: Submission, objection: Objection) -> object:
    if objection.by not in ("validation", "webhook"):
        return id(submission.source), objection.by, objection.name
    message = objection.message.removeprefix("spec.jobTemplate.spec.template.").removeprefix("spec.template.")
    return id(submission.source), message
