"""Runs command lines through real kubectl, against an API server that holds one object of each common kind."""

import json
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from glob import glob

from policies.registry import load_rule, rule_ids, run_rule
from policies.rule import Finding
from tests.support import model_of, workflow

_POD = {"containers": [{"name": "web", "image": "nginx", "ports": [{"containerPort": 80}]}]}
_LABELS = {"app": "web"}
_WORKLOAD = {"selector": {"matchLabels": _LABELS}, "template": {"metadata": {"labels": _LABELS}, "spec": _POD}}
_JOB = {"template": {"spec": {**_POD, "restartPolicy": "Never"}}}


def _object(api_version, kind, name="web", namespace=None, **fields):
    metadata = {"name": name, "labels": _LABELS, **({"namespace": namespace} if namespace else {})}
    return json.dumps({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})


FILES = {
    "k8s/deployment.yaml": _object("apps/v1", "Deployment", spec=_WORKLOAD),
    "k8s/service.yaml": _object("v1", "Service", spec={"selector": _LABELS, "ports": [{"port": 80}]}),
    "shop/settings.yaml": _object("v1", "ConfigMap", "settings", "shop"),
    "overlay/kustomization.yaml": "resources: [settings.yaml]\n",
    "overlay/settings.yaml": _object("v1", "ConfigMap", "settings"),
    "patch.json": '{"spec": {"replicas": 2}}',
    "app.env": "LEVEL=info\n",
}
_EXISTING = [
    _object("v1", "Namespace", "shop"),
    _object("v1", "ServiceAccount", "default"),
    *(_object("v1", kind) for kind in ("ConfigMap", "Secret", "ServiceAccount", "Node")),
    _object("v1", "Pod", spec=_POD),
    *(_object("apps/v1", kind, spec=_WORKLOAD) for kind in ("StatefulSet", "DaemonSet", "ReplicaSet")),
    _object("batch/v1", "Job", spec=_JOB),
    _object("batch/v1", "CronJob", spec={"schedule": "@daily", "jobTemplate": {"spec": _JOB}}),
    FILES["k8s/deployment.yaml"],
    FILES["k8s/service.yaml"],
]
# Failures that depend on what the cluster or the kubeconfig holds, and say nothing about the command line.
_STATE = re.compile(
    r"not found|(?<!by that name )already exists|\(Conflict\)|\(Forbidden\)|is forbidden|timed out waiting"
    r"|host assigned|doesn't have a resource type|no matching resources|no objects passed|No resources found"
    r"|Metrics API not available|no rollout history|unable to find (?:the )?specified revision|already paused"
    r"|is not paused|paused deployment|--overwrite is false|no context exists|context .* does not exist"
    r"|cannot (?:delete|rename) |no last-applied|unable to find container|is not valid for pod|pod is not running"
    r"|Expected replicas|object has been modified|does not have a (?:service|named) port|no such revision"
    r"|desired revision|condition not met|restart has already been triggered|unable to launch the editor"
    r"|no last revision|would exceed context deadline|deadline exceeded"
)


def kubectl_refusals(server, folder, lines, seconds=20):
    """For each line, what kubectl says if it refuses it whatever the cluster holds, or else None."""
    for path, content in FILES.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(content)
    made = server.kubectl("apply", "-f", "-", stdin="\n".join(_EXISTING))
    assert made.returncode == 0, made.stderr

    def refusal(numbered):
        number, line = numbered
        kubeconfig = shutil.copy(server.kubeconfig, folder / f"kubeconfig-{number}")
        try:
            done = server.kubectl(*_words(line, folder)[1:], kubeconfig=kubeconfig, cwd=folder, timeout=seconds)
        except subprocess.TimeoutExpired:
            return line, None  # it is waiting or watching
        answers_no = done.returncode == 1 and (
            done.stdout.startswith(("no", "diff ")) or ("can-i" in line and not done.stderr)
        )
        stderr = re.sub(r"(?m)^(?:Warning:|[WI]\d{4} |Flag --).*\n", "", done.stderr)
        refused = done.returncode and not answers_no and not _STATE.search(stderr[:400])
        return line, (stderr.strip() or "it prints its help and exits 1") if refused else None

    verdicts = {}
    with ThreadPoolExecutor(3) as pool:
        for removes in (False, True):  # so that the other lines find their objects
            batch = [
                item for item in enumerate(lines) if bool(re.search("delete|replace|prune|drain", item[1])) == removes
            ]
            verdicts |= pool.map(refusal, batch)
    return verdicts


def gate_refusal(line):
    """The gate's first error about the line, as a CI step of a project pinned to 1.34, or None."""
    model = model_of({**FILES, **workflow(line), "gate.yaml": 'versions: {kubernetes: "1.34"}\n'})
    results = (
        result for rule in rule_ids() if rule.startswith("kubectl/") for result in run_rule(load_rule(rule), model)
    )
    return next(
        (result.message for result in results if isinstance(result, Finding) and result.severity == "error"), None
    )


def _words(line, folder):
    """As a shell gives them: a pattern with no quotes becomes the files that it matches."""
    unquoted = {word for word in line.split() if "*" in word}
    expanded = (
        sorted(glob(word, root_dir=folder)) or [word] if word in unquoted else [word] for word in shlex.split(line)
    )
    return [word for words in expanded for word in words]
