"""What a real cluster said. No text here holds a secret's value."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from policies.model.node import Path
from policies.model.source import Location
from policies.model.submission import Destination, Submission
from policies.wording import some_of

Refuser = Literal[
    "api",
    "validation",
    "reference",
    "pod-security",
    "admission-policy",
    "webhook",
    "quota",
    "limit-range",
    "plugin",
    "deployer",  # kubectl or Helm itself
]
OFFSPRING = {"Pod": "Pods", "Job": "Jobs", "PersistentVolumeClaim": "claims"}


class Objection(NamedTuple):
    """One reason for a refusal, or one warning."""

    by: Refuser
    message: str
    path: Path = ()  # the field that it names, in the submission
    name: str = ""  # of the policy, webhook or quota; for a reference, `Kind/name` of what is missing
    is_warning: bool = False
    is_sure: bool = True  # false if it may be due to a value that stood in for an unknown one
    is_vague: bool = False  # the fault may well lie elsewhere than in the field that it names
    fix: str = ""  # where there is more to say than who refuses it


class Answer(NamedTuple):
    """To a dry run of an object, or of a Pod, Job or claim that a workload would make."""

    submission: Submission
    is_accepted: bool = False  # just as the deploy would send it, and by the policy that will then hold
    objections: Sequence[Objection] = ()
    is_heard: bool = False  # the request got as far as the webhooks, or was refused for good


class Hearing(NamedTuple):
    destination: Destination
    answers: Sequence[Answer]
    unverified: Sequence[Submission] = ()  # those that had to be heard, and were not


class Access(NamedTuple):
    verb: str
    group: str
    resource: str
    subresource: str = ""
    namespace: str = ""
    name: str = ""

    @property
    def target(self) -> str:
        return "/".join(filter(None, (".".join(filter(None, (self.resource, self.group))), self.subresource)))


class Need(NamedTuple):
    """Something that the deploy does, and that the identity must be allowed."""

    access: Access
    subject: str  # the object or the command
    places: tuple[Location, ...]
    is_sure: bool = True  # false if the command may not be reached, may fail freely, or names what is not known
    detail: str = ""  # the rights that it would grant and lacks; for an absence, the part of the object that is missing


def in_words(submissions: Iterable[Submission]) -> str:
    """`Service/web, the Pods of Deployment/a, Deployment/b`"""
    subjects: dict[str, list[str]] = {"": []}
    for one in submissions:
        subjects.setdefault(f"the {OFFSPRING[one.kind]} of " if one.template else "", []).append(one.subject)
    return ", ".join(start + some_of(own) for start, own in subjects.items() if own)
