"""Commands and flags that people still write, and what to write instead."""

from typing import NamedTuple


class Mistake(NamedTuple):
    fix: str
    removed_in: int = 0  # 0 if kubectl never had it, or if the tables say when it went


CHANGE_CAUSE = "Remove it. To note why a revision was made, set the `kubernetes.io/change-cause` annotation."
_GET = Mistake("Use `kubectl get`.")
_DELETE = Mistake("Use `kubectl delete`.")
_APPLY = Mistake("Use `kubectl apply -f FILE`.")
_UNDO = Mistake("Use `kubectl rollout undo deployment/NAME`.")
_RESTART = Mistake("Use `kubectl rollout restart deployment/NAME`.")
_SCALE = Mistake("Use `kubectl scale deployment/NAME --replicas=COUNT`.")
_STATUS = Mistake("Use `kubectl rollout status deployment/NAME`.")
_CONTEXT = Mistake("Use `kubectl config use-context NAME`.")

COMMANDS = {
    "rolling-update": Mistake("Use a Deployment, and `kubectl set image` or `kubectl rollout restart`.", 18),
    "run-container": Mistake("Use `kubectl run`."),
    "restart": _RESTART,
    "redeploy": _RESTART,
    "list": _GET,
    "ls": _GET,
    "show": _GET,
    "remove": _DELETE,
    "rm": _DELETE,
    "destroy": _DELETE,
    "deploy": _APPLY,
    "update": _APPLY,
    "upgrade": _APPLY,
    "install": _APPLY,
    "rollback": _UNDO,
    "undo": _UNDO,
    "stop": _SCALE,
    "start": _SCALE,
    "log": Mistake("Use `kubectl logs`."),
    "use-context": _CONTEXT,
    "set-context": Mistake("Use `kubectl config set-context`."),
    "get-contexts": Mistake("Use `kubectl config get-contexts`."),
    "current-context": Mistake("Use `kubectl config current-context`."),
    "can-i": Mistake("Use `kubectl auth can-i`."),
    "history": Mistake("Use `kubectl rollout history`."),
    "rollout rollback": _UNDO,
    "rollout wait": _STATUS,
    "set replicas": _SCALE,
    "set context": _CONTEXT,
    "config switch-context": _CONTEXT,
    "config set-namespace": Mistake("Use `kubectl config set-context --current --namespace=NAME`."),
    "create pod": Mistake("Use `kubectl run NAME --image=IMAGE`."),
    "create hpa": Mistake("Use `kubectl autoscale`."),
    **dict.fromkeys(
        (f"create {kind}" for kind in ("statefulset", "daemonset", "replicaset", "pv", "pvc", "networkpolicy")),
        Mistake("Write its manifest, and use `kubectl apply -f FILE`."),
    ),
}

_RESOURCES = Mistake("Set `resources` in a manifest, or with `--overrides`.", 24)
_NO_GENERATOR = "Remove it: the command makes one kind of object."
_ROLLOUT_WAIT = Mistake("Remove it, and follow the command with `kubectl rollout status --timeout=DURATION`.")

# By command and flag. The command `*` is any that lacks the flag.
_FLAGS = {
    ("*", "--record"): Mistake(CHANGE_CAUSE),
    ("*", "--export"): Mistake(
        "Use `-o yaml`, and drop `status` and the server's own metadata from what it prints.", 19
    ),
    ("*", "--server-dry-run"): Mistake("Use `--dry-run=server`.", 19),
    ("*", "--show-all"): Mistake("Remove it: finished Pods are always listed.", 15),
    ("*", "--include-uninitialized"): Mistake("Remove it: it had no effect.", 23),
    ("*", "--create-namespace"): Mistake("That is Helm's flag. Apply a Namespace manifest first."),
    ("*", "--kube-context"): Mistake("That is Helm's flag. Use `--context`."),
    ("*", "--atomic"): Mistake("That is Helm's flag. Use `kubectl rollout status`, and `rollout undo` if it fails."),
    ("*", "--if-not-exists"): Mistake("Add `--dry-run=client -o yaml` instead, and pipe that to `kubectl apply -f -`."),
    ("*", "--yes"): Mistake("Remove it: kubectl does not ask."),
    ("apply", "--prune-whitelist"): Mistake("Use `--prune-allowlist`."),
    ("autoscale", "--cpu-percent"): Mistake("Use `--cpu` with a percentage, as in `--cpu=70%`."),
    ("autoscale", "--generator"): Mistake(_NO_GENERATOR, 22),
    ("drain", "--delete-local-data"): Mistake("Use `--delete-emptydir-data`."),
    ("expose", "--generator"): Mistake(_NO_GENERATOR, 24),
    ("expose", "--container-port"): Mistake("Use `--target-port`.", 24),
    ("rollout restart", "--wait"): _ROLLOUT_WAIT,
    ("rollout restart", "--timeout"): _ROLLOUT_WAIT,
    ("rollout restart", "--all"): Mistake("Remove it: `kubectl rollout restart deployment` restarts them all."),
    ("rollout undo", "--revision"): Mistake("Use `--to-revision`."),
    ("run", "--generator"): Mistake(_NO_GENERATOR, 21),
    ("run", "--replicas"): Mistake("Use `kubectl create deployment --replicas`: `run` makes one Pod.", 21),
    ("run", "--schedule"): Mistake("Use `kubectl create cronjob --schedule`.", 21),
    ("run", "--requests"): _RESOURCES,
    ("run", "--limits"): _RESOURCES,
    ("run", "--hostport"): Mistake("Set `hostPort` in a manifest, or with `--overrides`.", 24),
    ("run", "--serviceaccount"): Mistake("""Use `--overrides='{"spec":{"serviceAccountName":"NAME"}}'`.""", 24),
    ("set image", "--wait"): _ROLLOUT_WAIT,
    ("version", "--short"): Mistake("Remove it: the short form is now the only one.", 28),
}


def flag_mistake(command: str, spelling: str) -> Mistake | None:
    return _FLAGS.get((command, spelling)) or _FLAGS.get(("*", spelling))
