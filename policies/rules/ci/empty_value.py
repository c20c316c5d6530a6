import re
from collections.abc import Iterator

from assertions.names import nearest
from policies.model.blanks import Arrival, Blank
from policies.model.env_read import is_database_url
from policies.model.repository import Model
from policies.model.roles import named, role_of
from policies.model.shipping import changes_system, job_ships, step_ships
from policies.model.source import UNKNOWN
from policies.rule import Example, Finding, Rule, Severity

# Why it is empty, the fix, and the label of its source.
_CAUSES = {
    "not-needed": ("this job does not list `{owner}` in its `needs`", "Add `{owner}` to the job's `needs`.", ""),
    "undeclared-output": ("`{owner}` declares no such output", "Add `{key}` to its `outputs`.", "has no such output"),
    "secret-output": (
        "GitHub drops an output that holds a secret",
        "Hand on only the part that is not secret, or keep the value in `vars`.",
        "the secret comes in here",
    ),
    "no-step": ("no earlier step of this job has the id `{owner}`", "Give the step that sets it `id: {owner}`.", ""),
    "unwritten-output": ("that step sets no such output", "Have it write `{key}=...` to $GITHUB_OUTPUT.", "this step"),
    "undeclared-input": ("there is no such input", "Declare `{key}` under `inputs`.", ""),
    "unpassed-input": ("its caller does not give it", "Give `{key}` under the caller's `with`.", "called without it"),
    "dispatch-input": (
        "a run that `{owner}` starts has no inputs, not even their defaults",
        "Add a fallback: `{name} || 'value'`.",
        "starts it with no inputs",
    ),
    "unpassed-secret": (
        "a called workflow has only the secrets that its caller passes",
        "Add `secrets: inherit` to the calling job, or declare and pass `{key}`.",
        "called without it",
    ),
    "matrix": ("the job's matrix has no such key", "Add `{key}` to the matrix.", ""),
    "unset": ("nothing sets it for this step", "Add `{key}` to the step's `env`.", ""),
    "same-step": ("$GITHUB_ENV reaches only later steps", "Also assign `{key}` in this script.", "written here"),
    "other-step": (
        "it is set only in another step",
        "Write `{key}=...` to $GITHUB_ENV in an earlier step, or move it to the job's `env`.",
        "set only here",
    ),
    "other-job": (
        "it is set only in the job `{owner}`",
        "Hand it on as that job's output (on GitLab, in a dotenv report), or set it here too.",
        "set only here",
    ),
    "caller": ("a called workflow does not inherit its caller's `env`", "Pass it as an input.", "set only here"),
    "no-report": (
        "`{owner}` writes it to a file that is no dotenv report",
        "Name the file under that job's `artifacts: reports: dotenv`.",
        "written here",
    ),
    "report-cut-off": (
        "this job is not handed the dotenv report of `{owner}`",
        "Add `{owner}` to the job's `needs` or `dependencies`, with its artifacts.",
        "written here",
    ),
}
_DEPLOY_TOOLS = r"docker|podman|buildah|executor|skopeo|crane|kubectl|helm|kustomize|sed|yq|ssh|scp|aws|gcloud|az|psql"
_ONLY_PRINT = ("echo", "printf", "tee", "cat")
_NEED_A_VALUE = r"-[ntfupk]|--(namespace|tag|values|image|(kube-)?context|name|cluster|region|user(name)?|password)"
_MAY_BE_EMPTY = r"(--)?(build-args?|labels?|annotations?|cache-\w+|description|secrets|version)"
_CREDENTIALS = r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY)|FLY_API_TOKEN|password|kubeconfig|aws-(secret-)?access-key(-id)?"
_LOGS_IN = r"login|auth|credentials|set-context"


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        by_cause: dict[object, list[tuple[Severity, Blank, Arrival]]] = {}
        for blank in pipeline.blanks:
            harms = ((harm, blank, one) for one in blank.arrivals if (harm := _harm(model, blank, one)))
            by_cause.setdefault((blank.name, blank.cause, blank.source), []).extend(harms)
        for found in filter(None, by_cause.values()):
            severity, blank, arrival = min(found, key=lambda one: (one[0], one[2].kind == "variable"))
            finding = _finding(blank, arrival, severity if blank.is_sure else "warning")
            others = dict.fromkeys(one.at.labelled("empty here too") for _, one, _ in found if one.at != blank.at)
            yield finding._replace(locations=(*finding.locations, *list(others)[:3]))


def _harm(model: Model, blank: Blank, arrival: Arrival) -> Severity | None:
    job, step, command = arrival.job, arrival.step, arrival.command
    if not job_ships(job, model.spec):
        return None
    is_optional = blank.is_optional and not _meant(blank)
    if arrival.kind == "condition":
        if is_optional or (step and not step_ships(job, step, model.spec)):
            return None
        return "error"
    is_vital, is_fatal = _weigh(model, blank, arrival)
    if is_fatal or (is_vital and not is_optional):
        return "error" if not (command and command.conditional) else None if is_optional else "warning"
    if is_optional or not step or _may_vanish(blank, arrival) or re.fullmatch("(--)?labels?", arrival.name):
        return None
    if arrival.kind == "variable":
        is_own = step.at.line <= blank.at.line and step.at.path == blank.at.path and blank.name[0] != "$"
        is_own &= not re.search(rf"\$\{{?{re.escape(arrival.name)}\b", step.reads)  # then its uses are judged
        return "warning" if is_own and step_ships(job, step, model.spec) else None
    is_printed = command and command.program in _ONLY_PRINT and not _fills_file(arrival)
    return None if is_printed or (not command and not step_ships(job, step, model.spec)) else "warning"


def _weigh_variable(model: Model, blank: Blank, arrival: Arrival, is_whole: bool) -> tuple[bool, bool]:
    """As `_weigh`, for a value that a command only has in its environment."""
    job, step, command, name = arrival.job, arrival.step, arrival.command, arrival.name
    assert step
    if not command or blank.name == f"${name}":
        return False, False
    if command.program == "envsubst":
        images = (one.deployed.container["image"].text for one in model.processes if one.deployed)
        is_tag = is_whole and any(re.search(rf"[:@]\$\{{?{re.escape(name)}\}}?$", image) for image in images)
        return step.at.line <= blank.at.line, is_tag
    is_used = is_whole and changes_system(job, command, model.spec)
    is_needed = is_used and role_of(command, model.spec) == "migrate" and _reads(model, arrival)
    return is_whole and bool(re.fullmatch(_CREDENTIALS, name)) and (is_used or command.program == "aws"), is_needed


def _weigh(model: Model, blank: Blank, arrival: Arrival) -> tuple[bool, bool]:
    """Whether a build or a deploy depends on the value there, and whether no empty one could ever do."""
    job, step, command, name = arrival.job, arrival.step, arrival.command, arrival.name
    assert step
    is_whole = not arrival.before and not arrival.after.strip()
    is_cut = bool(re.search(r"[\w\ufffc/.-][:@]$", arrival.before)) and not arrival.after.strip("|#@\"'g ")
    is_cut &= not (command and command.program in ("ssh", "scp"))  # `host:` is the home folder
    if arrival.kind == "variable":
        return _weigh_variable(model, blank, arrival, is_whole)
    if re.fullmatch(_MAY_BE_EMPTY, name):
        return False, False
    if not command:
        is_vital = step_ships(job, step, model.spec) or bool(re.search(_LOGS_IN, step.action))
        return is_vital, is_vital and (is_cut or (is_whole and name in ("password", "kubeconfig")))
    if _fills_file(arrival) and command.program not in ("sed", "yq", "kustomize", "helm"):
        is_login = is_whole and any(re.search(r"kube/?config", file.text) for file in command.writes)
        return is_whole or is_cut, is_login or (is_cut and "image" in arrival.before)
    if not (role_of(command, model.spec) or re.fullmatch(_DEPLOY_TOOLS, command.program)):
        return False, False
    if arrival.kind == "stdin":
        return True, is_whole and "--password-stdin" in command.args
    is_value = is_whole and bool(re.fullmatch(_NEED_A_VALUE, name))
    return not _may_vanish(blank, arrival), is_cut or (is_value and blank.cause != "unpassed-input")


def _may_vanish(blank: Blank, arrival: Arrival) -> bool:
    """A word of its own may stand for further flags."""
    is_whole = arrival.kind == "word" and not arrival.before + arrival.after
    return is_whole and bool(re.search(r"(?i)(?<!t)arg|flag|opt|extra|param", blank.name))


def _fills_file(arrival: Arrival) -> bool:
    writes = arrival.command.writes if arrival.command else ()
    return any(file.text != UNKNOWN and not re.search(r"^/dev/|GITHUB_", file.text) for file in writes)


def _reads(model: Model, arrival: Arrival) -> bool:
    """Whether the migration takes its database, or something else that it cannot do without, from the variable."""
    starts = (start for start in model.starts if start.step and arrival.step and start.step.at == arrival.step.at)
    is_required = any(read.name == arrival.name and read.required for start in starts for read in start.reads)
    return is_database_url(model.spec, arrival.name) or (is_required and bool(re.search("URL|DSN|PASS", arrival.name)))


def _key(blank: Blank) -> str:
    return blank.name.rpartition(".")[2].lstrip("$")


def _meant(blank: Blank) -> str | None:
    written = blank.owner if blank.cause in ("no-step", "not-needed") else _key(blank)
    near = nearest(written, blank.others, 0.9 if blank.is_optional else 0.7)
    return None if near == written else near


def _finding(blank: Blank, arrival: Arrival, severity: Severity) -> Finding:
    fields = {"name": blank.name, "owner": blank.owner, "key": _key(blank)}
    why, fix, label = (text.format(**fields) for text in _CAUSES[blank.cause])
    step, command = arrival.step, arrival.command
    if arrival.kind == "condition":
        outcome, at = f"so {'this step' if step else f'`{arrival.job.id}`'} never runs", (step or arrival.job).at
    elif command:
        outcome, at = f"and `{named(command)}` gets it that way", command.at
    else:
        assert step
        outcome, at = f"and `{step.action}` gets it that way", (step.uses or step).at
    if near := _meant(blank):
        is_given = blank.cause in ("unpassed-input", "unpassed-secret")
        fix = f"Its caller gives `{near}`. {fix}" if is_given else f"Did you mean `{near}`?"
    others = (blank.source and blank.source.labelled(label), at.labelled("needs the value"))
    return Finding(
        f"`{blank.name}` is empty, since {why}, {outcome}",
        fix,
        f"job {arrival.job.id}",
        (blank.at, *(other for other in others if other and other[:2] != blank.at[:2])),
        severity,
    )


_BUILD = """\
on: push
jobs:
  deploy:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - run: kubectl set image deployment/web web=registry.example.com/web:${{ needs.build.outputs.tag }}
  build:
    runs-on: ubuntu-latest
    steps:
      - id: version
        run: echo "tag=$GITHUB_SHA" >> "$GITHUB_OUTPUT"
"""

RULE = Rule(
    "ci/empty-value",
    "error",
    "An output, input, secret or variable that a build or deploy uses, and that nothing gives it",
    "Both platforms turn a name that points to nothing into empty text, with no complaint. The value is followed "
    "through variables, outputs, inputs and scripts. It is an error where it reaches a build, a migration or a deploy, "
    "or keeps one from running, and a warning elsewhere in such a job. A value with a fallback, one that is only "
    "printed, and an optional one that can be empty are not reported.",
    Example(
        ".github/workflows/deploy.yml", _BUILD, _BUILD + "    outputs:\n      tag: ${{ steps.version.outputs.tag }}\n"
    ),
    check,
)
