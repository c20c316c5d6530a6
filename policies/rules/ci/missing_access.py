import re
from collections.abc import Iterator

from policies.model.pipeline import Job, Step
from policies.model.repository import Model
from policies.model.roles import role_of
from policies.model.source import Location
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB
from policies.rules.ci._setup import PLAIN_PROGRAMS, Act, acts_of, is_followed

# For each action: the input that makes it ask for an OIDC token, and those that give it another identity.
_OIDC = {
    "aws-actions/configure-aws-credentials": (
        "role-to-assume",
        "aws-access-key-id web-identity-token-file role-chaining",
    ),
    "google-github-actions/auth": ("workload_identity_provider", "credentials_json"),
    "azure/login": ("client-id", "creds auth-type"),
}
_OWN_TOKEN = r"(?i)secrets\.GITHUB_TOKEN|github\.token"
_REGISTRIES = r"ghcr\.io|quay\.io|docker\.io|gcr\.io|\.pkg\.dev|\.dkr\.ecr\.|\.azurecr\.io|registry\.gitlab\.com"
_REGISTRY_LOGIN = r"login|configure-docker|config\.json|\.docker|DOCKER_CONFIG|credential-helper"
_CLUSTER_LOGIN = r"(?i)kube_?config|\.kube|get-\w*-?credentials|set-context|kubectl config|--server|--token|oc login"
_NO_LOGIN = rf"({PLAIN_PROGRAMS}|git|pip3?|npm|poetry|uv|aws (sts|ecr)|actions/\S+)( |$)"


def check(model: Model) -> Iterator[Finding]:
    for job in model.jobs():
        if job.platform == "github" and job.runner:
            acts = list(acts_of(job))
            yield from _permissions(job, acts)
            yield from _logins(model, job, acts)


def _permissions(job: Job, acts: list[Act]) -> Iterator[Finding]:
    if not (granted := job.permissions):
        return
    told = set()
    for index, act in enumerate(acts):
        scope = _scope_needed(act, acts[:index])
        if scope and scope not in told and granted.lacks(scope) and act.must_succeed:
            told.add(scope)
            what = {"id-token": "this login", "packages": "this push to ghcr.io", "contents": "this `git push`"}[scope]
            yield Finding(
                f"{what} is refused, since the token of `{job.id}` lacks `{scope}: write`",
                f"Add `{scope}: write` to the job's `permissions`, which replace the workflow's.",
                f"job {job.id}",
                (act.at, *([granted.at.labelled("does not grant it")] if granted.at else ())),
            )


def _scope_needed(act: Act, earlier: list[Act]) -> str:
    step = act.step
    if not act.command and step.action in _OIDC:
        asks, others = _OIDC[step.action]
        has_other = step.inputs.keys() & {*others.split(), "use-existing-credentials"} or _has_keys(step)
        return "id-token" if asks in step.inputs and not has_other else ""
    if "ghcr.io/" in (_pushed(act) or ""):
        logins = [one.step for one in earlier if "login" in one.line and "ghcr.io" in one.line]
        return "packages" if logins and _uses_own_token(logins[-1]) else ""
    if re.match(r"git push( -\S+)*( origin\b.*)?$", act.line) and "dry-run" not in act.line:
        checkouts = [one.step for one in earlier if one.step.action == "actions/checkout"]
        has_other = any(
            re.search(r"token=|ssh|persist-cred|git (remote|clone|config .*(url|cred|http))|gh auth", one.line)
            for one in earlier
        )
        return "contents" if checkouts and not has_other else ""
    return ""


def _has_keys(step: Step) -> bool:
    return "configure-aws" in step.action and "AWS_ACCESS_KEY_ID" in step.env.values


def _uses_own_token(login: Step) -> bool:
    return bool(re.search(_OWN_TOKEN, login.reads)) and "secrets." not in re.sub(_OWN_TOKEN, "", login.reads)


def _pushed(act: Act) -> str | None:
    """The names under which it pushes an image; None if it pushes none."""
    if not act.command:
        inputs = act.step.inputs
        pushes = act.step.action == "docker/build-push-action" and "push" in inputs and inputs["push"].text != "false"
        return inputs["tags"].text if pushes and "tags" in inputs else None
    if re.match(r"docker (image )?push ", act.line):
        return act.command.args[-1]
    is_build = act.command.program == "docker" and "--push" in act.command.args
    return " ".join(tag.text for tag in act.command.options("-t", "--tag")) if is_build else None


def _logins(model: Model, job: Job, acts: list[Act]) -> Iterator[Finding]:
    """A login lasts for one job. Where no job has any, the registry or the cluster may need none."""
    has_registry = has_cluster = False
    for act in acts:
        text = f"{act.line} {' '.join(act.step.env.values)}"
        has_registry |= bool(re.search(_REGISTRY_LOGIN, text))
        has_cluster |= bool(re.search(_CLUSTER_LOGIN, text))
        if not has_registry and act.must_succeed and (names := _pushed(act)) and "localhost" not in names:
            elsewhere = _done_elsewhere(model, job, "docker login|login-action|ecr-login", names.partition("/")[0])
            if elsewhere or re.search(_REGISTRIES, names):
                yield _no_login(job, act, "the registry, so this push is refused", elsewhere)
                has_registry = True
        command = act.command
        if not has_cluster and command and command.program in ("kubectl", "helm") and act.must_succeed:
            if role_of(command, model.spec) and (elsewhere := _done_elsewhere(model, job, _CLUSTER_LOGIN, "")):
                yield _no_login(job, act, f"a cluster, so `{command.program}` has none to talk to", elsewhere)
                has_cluster = True
        if not (act.is_plain_action or re.match(_NO_LOGIN, act.line) or is_followed(act)):
            return


def _done_elsewhere(model: Model, job: Job, login: str, host: str) -> Location | None:
    others = (other for other in model.jobs() if other.at.path == job.at.path)
    return next(
        (one.at for other in others for one in acts_of(other) if re.search(login, one.line) and host in one.line), None
    )


def _no_login(job: Job, act: Act, what: str, elsewhere: Location | None) -> Finding:
    places = (*act.places, *([elsewhere.labelled("this login does not reach it")] if elsewhere else ()))
    return Finding(f"`{job.id}` has not logged in to {what}", "Log in earlier in this job.", f"job {job.id}", places)


_LOGIN = JOB + "      - uses: aws-actions/configure-aws-credentials@v4\n        with: {role-to-assume: deployer}\n"

RULE = Rule(
    "ci/missing-access",
    "error",
    "A GitHub job pushes or deploys without the login or the permission that it takes",
    "An OIDC login needs `id-token: write`, which is never granted by default. Once `permissions` is written, what it "
    "leaves out is denied, such as `packages: write` for ghcr.io and `contents: write` for `git push`. A login to a "
    "registry or a cluster lasts for one job. Self-hosted runners may be logged in already, and are not judged.",
    Example(".github/workflows/deploy.yml", _LOGIN, _LOGIN + "permissions: {id-token: write}\n"),
    check,
)
