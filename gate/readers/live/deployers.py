"""What fails because of the command that deploys an object, though the server would take the object itself."""

import json

from gate.clients.cluster.questions import Trial
from gate.readers.clusters.deploys import Deploy
from gate.readers.reading import Reading
from policies.model.kubectl.calls import Call
from policies.model.kubernetes import DEFINITION
from policies.model.live import Objection
from policies.model.source import UNKNOWN
from policies.model.submission import Object, Submission

_ANNOTATION_BYTES = 256 * 1024
_RELEASE = "meta.helm.sh/release-name"


def deployers_objection(reading: Reading, deploy: Deploy, submission: Submission, trial: Trial) -> Objection | None:
    """For an object that the server took. Nothing, unless one command is sure to deploy it."""
    if submission.template or not (call := deploy.sole_call(submission.source)):
        return None
    if not (line := call.invocation):
        objection = _of_helm(deploy, call, submission, trial.present) if trial.present else None
        return objection if objection and not _may_look_first(reading, submission) else None
    if line.name == "apply" and not line.is_on("server-side") and _size(submission) > _ANNOTATION_BYTES:
        message = "is too big for `kubectl apply`, which keeps a copy of it in an annotation of at most 256 KiB"
        return Objection("deployer", message, fix="Apply it with `--server-side`.")
    if deploy.clears_the_way:
        return None
    if line.name == "create" and trial.is_name_taken:
        message = "is in the cluster already, so `kubectl create` will fail"
        return Objection("deployer", message, fix="Use `kubectl apply`, or delete it first.")
    if line.name == "replace" and not line.is_on("force") and trial.may_read and not trial.present:
        message = "is not in the cluster, so `kubectl replace` will fail"
        return Objection("deployer", message, fix="Use `kubectl apply`.")
    return None


def _of_helm(deploy: Deploy, call: Call, submission: Submission, present: Object) -> Objection | None:
    """A CRD may come from `crds/`, which Helm leaves alone if it is there."""
    # A variable may hold flags.
    may_adopt = any(word.text.startswith(("--take-ownership", UNKNOWN)) for word in call.command.words)
    if may_adopt or deploy.clears_the_way or submission.kind == DEFINITION:
        return None
    metadata = present["metadata"]
    owner = metadata.get("annotations", {}).get(_RELEASE)
    if owner == deploy.release:
        return None
    whose = f"belongs to the release `{owner}`" if owner else "belongs to no release"
    fix = "Give it another name, delete the one that is there, or pass `--take-ownership`."
    # Helm does not look at what the release holds already, whose annotations someone may have replaced.
    is_sure = bool(owner) or metadata.get("labels", {}).get("app.kubernetes.io/managed-by") != "Helm"
    message = f"is in the cluster already and {whose}, so Helm {'will' if is_sure else 'may'} refuse to install it"
    return Objection("deployer", message, is_sure=is_sure, fix=fix)


def _may_look_first(reading: Reading, submission: Submission) -> bool:
    """A template that calls `lookup`, itself or through a helper, may leave out what is there."""
    path = submission.source.node.at.path
    templates = path.rpartition("/templates/")[0] + "/templates" if "/templates/" in path else "templates"
    helpers = (one for one in reading.index.under(templates) if one.endswith(".tpl"))
    return any(not text or "lookup" in text.value for text in map(reading.peek, (path, *helpers)))


def _size(submission: Submission) -> int:
    text = json.dumps(submission.source.node.value, separators=(",", ":"), ensure_ascii=False)
    return len(text.encode(errors="replace"))
