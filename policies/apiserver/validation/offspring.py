"""What the server takes in a workload, and refuses in the Pods, Jobs or claims that its controller then makes."""

from collections.abc import Iterator, Sequence

from policies.apiserver.validation.causes import causes
from policies.apiserver.validation.checks import fields, under
from policies.apiserver.validation.labels import LABELS_AND_ANNOTATIONS
from policies.apiserver.validation.metadata import CORE_FINALIZERS
from policies.apiserver.validation.pods import ONLY_OF_POD, TEMPLATE
from policies.model.submission import Problem, Submission

_COPIED_TO_POD = fields(ONLY_OF_POD, CORE_FINALIZERS)
_COPIED_TO_JOB = fields(spec=fields(jobTemplate=fields(metadata=LABELS_AND_ANNOTATIONS)))


def offspring_problems(workload: Submission, minors: Sequence[int]) -> Iterator[Problem]:
    """Their paths are the workload's."""
    told = (
        problem._replace(message=f"{problem.message}, so the server will refuse its {made}")
        for made, problem in _refused(workload, minors)
    )
    return causes(workload, told, minors)


def _refused(workload: Submission, minors: Sequence[int]) -> Iterator[tuple[str, Problem]]:
    if workload.schema == "builtin" and workload.kind == "StatefulSet":
        from policies.apiserver.validation.stateful import refused_later

        yield from refused_later(workload.value, minors)
    if workload.schema == "builtin" and workload.kind == "CronJob":
        yield from (("Jobs", problem) for problem in _COPIED_TO_JOB(workload.value))
    if (pod := workload.pod) and pod.schema == "builtin":
        found = list(_COPIED_TO_POD(pod.value))
        if workload.schema != "builtin" and pod.is_decoded and not pod.unknown:
            found += TEMPLATE(pod.value)  # nothing has looked at a custom resource's template
        yield from (("Pods", problem) for problem in under(pod.template, found))
