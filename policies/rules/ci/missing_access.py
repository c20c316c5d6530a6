import re
from collections.abc import Iterator, Mapping

from policies.model.pipeline import Job, Step
from policies.model.repository import Model
from policies.model.roles import role_of
from policies.model.source import Location
from policies.model.symbols import plain, spelled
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
_REGISTRIES = (
    r"ghcr\.io|quay\.io|docker\.io|gcr\.io|\.pkg\.dev|\.dkr\.ecr\.|\.azurecr\.io|gitlab\.com|{registry/project}"
)
_REGISTRY_LOGIN = r"login|docker run|configure-docker|config\.json|\.docker|DOCKER_(AUTH_)?CONFIG|credential-helper"
_DOCKER_LOGIN = r"docker login|login-action|ecr-login"
_CLUSTER_LOGIN = (
    r"(?i)kube_?config|\.kube|get-\w*-?credentials|set-context|kubectl config|--server|apiserver|--token|oc login"
)
_NO_LOGIN = (
    rf"(?!docker (run|compose up))({PLAIN_PROGRAMS}|git|apk|pip3?|(npm|poetry|uv) (ci|install|sync|test)"
    r"|aws (sts|ecr)|actions/(?!github-script)\S+|\S+-installer)( |$)"
)


def check(model: Model) -> Iterator[Finding]:
    pushed: dict[int, dict[Location, str]] = {}
    for push in model.deliveries.pushes:
        command, setting = push.when.command, push.when.step.inputs.get("push")
        # The others only may push.
        if {"push", "--push"} & {*command.args} if command else setting and setting.text != "false":
            pushed.setdefault(id(push.job), {})[push.at] = " ".join(image.text for image in push.images)
    logins: dict[tuple[str, str], list[Act]] = {}  # by file and kind
    for job in model.jobs():
        for kind in (_CLUSTER_LOGIN, _DOCKER_LOGIN):
            logins.setdefault((job.at.path, kind), []).extend(act for act in acts_of(job) if re.search(kind, act.line))
    for job in model.jobs():
        if job.runner and (job.platform == "github" or job.container):
            acts = list(acts_of(job))
            yield from _permissions(job, acts, pushed.get(id(job), {}))
            yield from _registry_login(model, job, acts, pushed.get(id(job), {}), logins[job.at.path, _DOCKER_LOGIN])
            if job.platform == "github":
                yield from _cluster_login(model, job, acts, logins[job.at.path, _CLUSTER_LOGIN])


def _permissions(job: Job, acts: list[Act], pushed: Mapping[Location, str]) -> Iterator[Finding]:
    if not (granted := job.permissions):
        return
    told = set()
    for index, act in enumerate(acts):
        scope = _scope_needed(act, acts, index, pushed.get(act.at, "") if pushed else "")
        if scope and scope not in told and granted.lacks(scope) and act.must_succeed:
            told.add(scope)
            what = {"id-token": "this login", "packages": "this push to ghcr.io", "contents": "this `git push`"}[scope]
            yield Finding(
                f"{what} is refused, since the token of `{job.id}` lacks `{scope}: write`",
                f"Add `{scope}: write` to the job's `permissions`, which replace the workflow's.",
                f"job {job.id}",
                (act.at, *([granted.at.labelled("does not grant it")] if granted.at else ())),
            )


def _scope_needed(act: Act, acts: list[Act], index: int, images: str) -> str:
    step = act.step
    if not act.command and step.action in _OIDC:
        asks, others = _OIDC[step.action]
        has_other = step.inputs.keys() & {*others.split(), "use-existing-credentials"} or _has_keys(step)
        return "id-token" if asks in step.inputs and not has_other else ""
    if "ghcr.io/" in images:
        logins = [one.step for one in acts[:index] if "login" in one.line and "ghcr.io" in one.line]
        return "packages" if logins and _uses_own_token(logins[-1]) else ""
    if re.match(r"git push( -\S+)*( origin\b.*)?$", act.line) and "dry-run" not in act.line:
        earlier = acts[:index]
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


def _until_login(model: Model, acts: list[Act], login: str) -> Iterator[Act]:
    """Those that surely run with no login."""
    for act in acts:
        if re.search(login, " ".join((act.line, *(act.command or act.step).env.values))):
            return
        if act.must_succeed:
            yield act
        command = act.command
        line = " ".join((command.program, *command.args)) if command else act.line
        if "GITHUB_ENV" in act.line and "=" not in line:  # a secret may hold any variable
            return
        is_migration = command and role_of(command, model.spec) == "migrate"
        if not (act.is_plain_action or is_migration or re.match(_NO_LOGIN, line) or is_followed(act)):
            return


def _registry_login(
    model: Model, job: Job, acts: list[Act], pushed: Mapping[Location, str], logins: list[Act]
) -> Iterator[Finding]:
    """A registry that is not a public one, and to which no job logs in, may ask for no login."""
    for act in _until_login(model, acts, _REGISTRY_LOGIN) if pushed else ():
        if (images := pushed.get(act.at)) and re.match("docker[ /]", act.line) and "localhost" not in images:
            host = plain(images).partition("/")[0]
            elsewhere = next((one.at for one in logins if host in one.line), None)
            # Docker Hub has no host in its names, and a hosted runner has a registry of its own only as a service.
            is_hosted = job.platform == "github" and not job.services and not re.search("[.:]", host)
            if elsewhere or is_hosted or re.search(_REGISTRIES, spelled(images)):
                finding = _no_login(job, act, "the registry, so this push is refused", elsewhere)
                # GitLab's DOCKER_AUTH_CONFIG may be among the project's variables.
                yield finding if elsewhere or job.platform == "github" else finding._replace(severity="warning")
                return


def _cluster_login(model: Model, job: Job, acts: list[Act], logins: list[Act]) -> Iterator[Finding]:
    """A job that shows no login of any kind may be a sketch, and is spared."""
    for act in _until_login(model, acts, _CLUSTER_LOGIN):
        if act.command and act.command.program in ("kubectl", "helm") and role_of(act.command, model.spec):
            elsewhere = logins[0].at if logins else None
            if elsewhere or any(one.step.action in _OIDC for one in acts):
                finding = _no_login(job, act, f"a cluster, so `{act.command.program}` has none to talk to", elsewhere)
                yield finding._replace(fix="Get a kubeconfig earlier in this job, as with `aws eks update-kubeconfig`.")
            return


def _no_login(job: Job, act: Act, what: str, elsewhere: Location | None) -> Finding:
    places = (*act.places, *([elsewhere.labelled("this login does not reach it")] if elsewhere else ()))
    return Finding(f"`{job.id}` has not logged in to {what}", "Log in earlier in this job.", f"job {job.id}", places)


_LOGIN = JOB + "      - uses: aws-actions/configure-aws-credentials@v4\n        with: {role-to-assume: deployer}\n"

RULE = Rule(
    "ci/missing-access",
    "error",
    "A job pushes or deploys without the login or the permission that it takes",
    "An OIDC login needs `id-token: write`, which is never granted by default. Once `permissions` is written, what it "
    "leaves out is denied, such as `packages: write` for ghcr.io and `contents: write` for `git push`. A login to a "
    "registry or a cluster lasts for one job. Self-hosted runners may be logged in already, and are not judged.",
    Example(".github/workflows/deploy.yml", _LOGIN, _LOGIN + "permissions: {id-token: write}\n"),
    check,
)
