"""What a pipeline's jobs build, push, deploy and wait for."""

from collections.abc import Sequence
from typing import NamedTuple

from policies.model.image import Dockerfile
from policies.model.kubernetes import Environment
from policies.model.pipeline import Job
from policies.model.source import Location, Value


class Push(NamedTuple):
    job: Job
    at: Location
    images: Sequence[Value]  # whole references, with their tags
    dockerfile: Dockerfile | None = None


class Rollout(NamedTuple):
    """A command or an action that changes what runs."""

    job: Job
    at: Location
    environment: Environment | None = None
    subjects: Sequence[str] = ()  # `Kind/name` of each workload that it is known to change


class Deliveries(NamedTuple):
    pushes: Sequence[Push] = ()
    rollouts: Sequence[Rollout] = ()
