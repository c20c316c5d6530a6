"""The small languages inside flags' values: JSONPath, Go templates, patches and field selectors."""

import json
import re
from collections.abc import Iterator

from policies.model.kubectl.invocation import Invocation, Option
from policies.model.kubectl.resources import builtin_kind, targets
from policies.rules.kubectl._uses import Problem, listed

_QUOTED = r""""(?:\\.|[^"\\])*"|'[^']*'"""
# What kubectl's JSONPath refuses between braces, once strings are emptied.
_NOT_JSONPATH = (
    (r'[\s"\])](?:&&|\|)', "has no `&&`, `||` or `|`", "Use `-o json`, and pipe that to jq."),
    (r"=~", "has no regular expressions", "Use `-o json`, and pipe that to jq."),
    (r'\[""\]', "takes no key in double quotes", r"Write `.a\.b`, with a backslash before each dot of the key."),
    (r"\[[^\]]*$", "needs a `]` for each `[`", "Close the bracket."),
)
_OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")
_INVOLVED = ("kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath")
# The fields that the API server selects by, beside the name and the namespace.
_SELECTABLE = {
    "CertificateSigningRequest": ("spec.signerName",),
    "Event": ("reason", "reportingComponent", "source", "type", *(f"involvedObject.{part}" for part in _INVOLVED)),
    "Job": ("status.successful",),
    "Namespace": ("status.phase",),
    "Node": ("spec.unschedulable",),
    "Pod": (
        *("spec.host", "spec.hostNetwork", "spec.nodeName", "spec.restartPolicy", "spec.schedulerName"),
        *("spec.serviceAccountName", "status.nominatedNodeName", "status.phase", "status.podIP", "status.podIPs"),
    ),
    "ReplicationController": ("status.replicas",),
    "Secret": ("type",),
    "Service": ("spec.clusterIP", "spec.type"),
}


def template_fault(language: str, template: str) -> tuple[str, str] | None:
    """What is wrong with the template of `-o LANGUAGE=...`, and the fix."""
    if language == "custom-columns" and not all(":" in column for column in template.split(",")):
        return "kubectl refuses these columns", "Write each as `HEADER:.path.to.field`."
    if language == "go-template" and _count("range|if|with", template) > _count("end", template):
        return "this template has a block that never ends", "Close it with `{{end}}`."
    if language not in ("jsonpath", "jsonpath-as-json"):
        return None
    if re.search(r"\{[^}]*$", template):
        return "this JSONPath template has an unclosed `{`", "Close it, and put the template in quotes."
    for action in re.findall(rf"""\{{((?:{_QUOTED}|[^{{}}"'])*)\}}""", template):
        bare = re.sub(_QUOTED, lambda string: string[0][0] * 2, action)
        for pattern, message, fix in _NOT_JSONPATH:
            if re.search(pattern, bare):
                return f"kubectl's JSONPath {message}", fix
    return None


def _count(actions: str, template: str) -> int:
    return len(re.findall(rf"\{{\{{-?\s*(?:{actions})\b", template))


def patch_problems(line: Invocation, option: Option) -> Iterator[Problem]:
    text, kind = option.text.strip(), line.value("type")
    bare = re.sub(_QUOTED, "", text)
    if (kind and not kind.known) or "#" in bare:
        return
    try:
        patch = json.loads(text)
    except (ValueError, RecursionError):
        patch = None
    operations = [step.get("op") for step in patch if isinstance(step, dict)] if isinstance(patch, list) else []
    if not text.startswith(("{", "[")):
        if "=" in text and ":" not in text:
            yield Problem("the patch is neither JSON nor YAML", """Write it as `'{"spec":{...}}'`.""", option.at)
    elif bare.count("{") + bare.count("[") > bare.count("}") + bare.count("]"):
        yield Problem("the patch has a bracket that is never closed", "Close it, and quote the patch.", option.at)
    elif text.startswith("[") != bool(kind and kind.text.lower() == "json"):
        fix = "Use `--type=json` for a list of operations, and `merge` or `strategic` for part of an object."
        yield Problem("the patch is not of the form that `--type` asks for", fix, option.at)
    elif text.startswith("{") and patch is None:
        fix = "Put keys and strings in double quotes, and the whole patch in single quotes."
        yield Problem("a patch that starts with `{` must be JSON, and this is not", fix, option.at)
    elif any(operation not in _OPERATIONS for operation in operations):
        yield Problem("the patch has an operation that JSON Patch lacks", f"Use {listed(_OPERATIONS)}.", option.at)


def field_problems(line: Invocation, option: Option) -> Iterator[Problem]:
    fields = re.findall(r"(?:^|(?<!\\),)([\w./-]+)!?=", option.text)
    for target in targets(line):
        if (kind := builtin_kind(target.type.text)) and not target.name:
            known = ("metadata.name", "metadata.namespace", *_SELECTABLE.get(kind.name, ()))
            if field := next((field for field in fields if field not in known), None):
                message = f"the API server cannot select a {kind.name} by `{field}`"
                yield Problem(message, f"Use {listed(known)}, or labels with `-l`.", option.at, only_unlisted=True)
                return
