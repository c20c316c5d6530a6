from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.kubectl import unknown_flag
from policies.rules.kubectl._forbidden import bans
from policies.rules.kubectl._history import flag_mistake
from policies.rules.kubectl._uses import uses


def check(model: Model) -> Iterator[Finding]:
    for use in uses(model) if model.spec.forbidden_kubectl else ():
        for entry, at in bans(model.spec, use):
            refusals = use.findings(unknown_flag.problems(use))
            if any(found.severity == "error" and found.locations[0] == at for found in refusals):
                continue  # kubectl has no such flag, and `kubectl/unknown-flag` says so
            mistake = flag_mistake(use.line.name, entry.text)
            yield Finding(
                f"`{use.subject}` does what gate.yaml forbids: `{entry.text}`",
                mistake.fix if mistake else "Do without it, or waive this line with a reason.",
                use.subject,
                (at, entry.at.labelled("forbidden here"), *use.call.command.callers),
            )


RULE = Rule(
    id="policy/kubectl-forbidden",
    severity="error",
    summary="A kubectl command or flag that gate.yaml forbids",
    explanation="Each entry of `policy.kubectl.forbid` is a command, a flag, or both. It matches by meaning: aliases, "
    "short flags, `TYPE/NAME` and the order of the words make no difference.",
    example=Example(
        "deploy.sh",
        "kubectl delete ns/shop\n",
        "kubectl delete job/migrate\n",
        {"gate.yaml": 'policy:\n  kubectl: {forbid: ["delete namespace"]}\n'},
    ),
    check=check,
)
