"""Tells a job that works on a real system from one that tries things on a throwaway copy."""

import re
from collections.abc import Iterable

from policies.model.pipeline import Job
from policies.model.roles import role_of
from policies.model.shell import Command
from policies.model.spec import Spec

_OWN_CLUSTER = r"\b(?:kind|k3d|k3s|minikube|microk8s|localstack|moto|minio)\b"
_DATABASE = r"postgres|postgis|pgvector|timescale|mysql|maria|mssql|cockroach|clickhouse|mongo|supabase start"
_LOCAL_URL = r"sqlite|file:|[\w+]+://(?:[^/]*@)?(?:localhost|127\.0\.0\.1)"
_TESTING = r"(?<![a-z])(?:(?:py|vi|play)?(?:tests?|wright)|jest|tox|nox|rspec|e2e|lint|check)(?![a-z])"


def is_throwaway(job: Job) -> bool:
    """Whether the job makes its own cluster or cloud."""
    used = (*(step.uses.text for step in job.steps if step.uses), *(service.image.text for service in job.services))
    return any(re.search(_OWN_CLUSTER, name) for name in used) or makes_cluster(job.commands)


def makes_cluster(commands: Iterable[Command]) -> bool:
    return any(re.search(_OWN_CLUSTER, command.program) for command in commands)


def is_rehearsal(job: Job, command: Command, spec: Spec) -> bool:
    """Whether the cluster or the database that the command changes is the job's own."""
    if is_throwaway(job):
        return True
    if role_of(command, spec) != "migrate":
        return False
    urls = [value for name, value in command.env.values.items() if re.search(r"(?i)(DB|DATABASE).*UR[LI]|DSN", name)]
    if urls and not any(url.known for url in urls):
        return False
    if not command.place.mounts and _logs_in(job):
        return False  # it runs on a host, whatever is started there
    if _starts_database(job):
        return True
    if any(re.search("proxy|port-forward|tunnel|^ssh .*-L", _line(other)) for other in job.commands):
        return False
    if any(re.match(_LOCAL_URL, url.text) for url in urls):
        return True
    if job.environment or any(role_of(other, spec) == "deploy" for other in job.commands):
        return False
    names = (job.id, job.at.path, *(word for other in job.commands for word in (other.program, *other.args[:2])))
    return any(re.search(_TESTING, name) for name in names) or bool(re.search(r"/ci\.ya?ml$", job.at.path))


def _logs_in(job: Job) -> bool:
    by_action = any(step.uses and "ssh" in step.uses.text for step in job.steps)
    return by_action or any("ssh" in (command.program, *command.args[:3]) for command in job.commands)


def _starts_database(job: Job) -> bool:
    images = (service.image.text for service in job.services)
    actions = (step.uses.text for step in job.steps if step.uses)
    started = (line for line in map(_line, job.commands) if re.match(r"(docker run|supabase|systemctl|service) ", line))
    composes = not job.environment and any(re.match(r"docker[ -]compose .*\bup\b", _line(c)) for c in job.commands)
    return composes or any(re.search(_DATABASE, name) for name in (*images, *actions, *started))


def _line(command: Command) -> str:
    return " ".join((command.program, *command.args))
