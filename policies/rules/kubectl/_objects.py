"""What kubectl refuses in the arguments that name objects: `TYPE NAME...`, `TYPE/NAME...` and the pairs after them."""

import re
from collections.abc import Iterator

from policies.model.kubectl.invocation import Invocation
from policies.model.kubectl.resources import TAKES_PAIRS, builtin_kind, is_pair, kinds, object_words, targets
from policies.model.source import UNKNOWN, Value
from policies.rules.kubectl._formats import LABEL_VALUE
from policies.rules.kubectl._uses import Problem, Use, is_slip, listed

_TYPE_ALONE_MEANS_ALL = ("get", "describe", "edit", "apply")
_SELECTS = ("selector", "field-selector", "all")
_ROLLS_OUT = ("Deployment", "StatefulSet", "DaemonSet")
_SCALES = ("Deployment", "StatefulSet", "ReplicaSet", "ReplicationController")
_HAS_PODS = ("Pod", *_SCALES, "DaemonSet", "Job")
# The built-in kinds that a command works on.
_WORKS_ON = {
    **{f"rollout {verb}": _ROLLS_OUT for verb in ("history", "restart", "status", "undo")},
    **{f"rollout {verb}": ("Deployment",) for verb in ("pause", "resume")},
    **dict.fromkeys(("scale", "autoscale"), _SCALES),
    **dict.fromkeys(("logs", "exec", "attach", "port-forward"), (*_HAS_PODS, "Service")),
    **{f"set {part}": (*_HAS_PODS, "CronJob") for part in ("env", "image", "resources", "serviceaccount")},
    "expose": ("Pod", "Service", "Deployment", "ReplicaSet", "ReplicationController"),
    "debug": ("Pod", "Node"),
    "set selector": ("Service",),
    "set subject": ("RoleBinding", "ClusterRoleBinding"),
    "taint": ("Node",),
}
_NAMED_AS_HOSTS = ("namespace", "service", "serviceaccount", "configmap", "secret", "deployment", "job", "cronjob")
_JOB_STATUS = ("rollout status", "Job")
_KEY = r"(?:[\w.-]+/)?[\w.-]+"
_PAIRS = {
    "annotate": (rf"(?s){_KEY}=.*|.*-", "`KEY=VALUE` or `KEY-`, with letters, digits and `-_.` as key"),
    "label": (
        rf"{_KEY}={LABEL_VALUE}|[^=]+-",
        "`KEY=VALUE` or `KEY-`, with at most 63 letters, digits and `-_.` as value",
    ),
    "set env": (r"(?s).*", "`NAME=VALUE` or `NAME-`"),
    "set image": (r"[^=]+=.*", "`CONTAINER=IMAGE`"),
    "taint": (
        r"[^:]+:(?:NoSchedule|PreferNoSchedule|NoExecute)-?|[^:=]+-",
        "`KEY=VALUE:EFFECT`, such as `a=b:NoSchedule`",
    ),
}


def object_problems(use: Use) -> Iterator[Problem]:
    line, words = use.line, object_words(use.line)
    if words is not None and not line.open and not line.option("raw"):
        if line.name in TAKES_PAIRS:
            yield from _pairs(use, (*line.args, *(line.trailing or ()))[len(words) :])
        yield from _selection(use, words)
    if line.name == "set image" and words and _is_bare_image(words[-1]):
        yield Problem(f"`{use.subject}` is given an image with no container", "Write `CONTAINER=IMAGE`.", words[-1].at)
    for target in targets(line):
        kind, allowed = builtin_kind(target.type.text), _WORKS_ON.get(line.name)
        if kind and allowed and kind.name not in allowed:
            message = f"`{use.subject}` does not work on a {kind.name}"
            fix = "Use `kubectl wait --for=condition=complete`." if (line.name, kind.name) == _JOB_STATUS else ""
            yield Problem(message, fix or f"Name a {listed(allowed)}.", target.type.at)
        elif kind and kind.namespaced and target.name and not line.open and line.is_on("all-namespaces"):
            message = "kubectl cannot look an object up by name across all namespaces"
            yield Problem(message, "Name its namespace with `-n`.", target.name.at)
        elif not kind and target.type.known and (slip := _misspelt_type(target.type.text)):
            message = f"there is no resource type `{target.type.text}`, unless the cluster defines it"
            yield Problem(message, f"Did you mean `{slip}`?", target.type.at, severity="warning")


def name_problems(use: Use) -> Iterator[Problem]:
    """The name of an object that the command makes, as the API server judges it."""
    line, (verb, kind, *_) = use.line, [*use.line.name.split(), ""]
    if (
        not line.args
        or not (verb == "run" or (verb == "create" and kind in _NAMED_AS_HOSTS))
        or line.option("overrides")
    ):
        return
    following = use.call.run.commands[use.call.position + 1 : use.call.position + 2]
    is_applied = any(other.piped_from and other.program == "kubectl" and "apply" in other.args for other in following)
    # A Pod's or a Job's name is also its container's.
    takes_dots = kind not in ("namespace", "service") and not (line.option("image") and kind != "deployment")
    name = line.args[0].text.replace(UNKNOWN, "a")
    is_literal = re.fullmatch(r"[^\W_][\w.-]*", name)  # anything else has yet to be filled in
    is_valid = re.fullmatch(r"[a-z0-9.-]*[a-z0-9]" if takes_dots else r"[a-z0-9-]*[a-z0-9]", name)
    if is_literal and not is_valid and (is_applied or line.dry_run in ("none", "server")):
        fix = f"Use lower-case letters, digits{', `.`' * takes_dots} and `-`, and end with a letter or a digit."
        yield Problem(f"the API server refuses the name `{line.args[0].shown}`", fix, line.args[0].at)


def _is_bare_image(last: Value) -> bool:
    """As in `web:$TAG`: whatever the rest is, no container's name holds a colon."""
    return ":" in last.text.partition(UNKNOWN)[0]


def _misspelt_type(written: str) -> str | None:
    return next((name for name in kinds() if len(name) > 3 and written[:1] == name[0] and is_slip(written, name)), None)


def _pairs(use: Use, pairs: tuple[Value, ...]) -> Iterator[Problem]:
    line, (pattern, described) = use.line, _PAIRS[use.line.name]
    if not pairs and line.name != "set env" and not line.option("list") and all(word.known for word in line.args):
        yield Problem(f"`{use.subject}` is given nothing to set", f"Add {described}.", use.call.command.at)
    for word in pairs:
        in_place = is_pair(word) or line.name == "taint" or (line.name, word.text) == ("set env", "-")
        if word.known and not (in_place and re.fullmatch(pattern, word.text)):
            fix = f"Name the objects first, and then write each change as {described}."
            yield Problem(f"`{use.subject}` refuses this argument", fix, word.at)


def _selection(use: Use, words: tuple[Value, ...]) -> Iterator[Problem]:
    line, at = use.line, use.call.command.at
    from_files = line.option("filename") or line.option("kustomize")
    slashed = ["/" in word.text for word in words]
    if not words:
        if not from_files:
            yield Problem(f"`{use.subject}` names no object", "Add `TYPE/NAME`, or `-f FILE`.", at)
    elif from_files:
        if line.is_on("filename") or line.is_on("kustomize"):
            fix = "Put `-f` before each file, or name the objects without it."
            yield Problem(f"`{use.subject}` refuses objects by name beside files", fix, words[0].at)
    elif not all(word.known for word in words) or (words[0].text.endswith(",") and not slashed[0]):
        return
    elif any(slashed) and not all(re.fullmatch(r"[^/,]+/[^/]+", word.text) for word in words):
        odd = next(word for word in reversed(words) if not re.fullmatch(r"[^/,]+/[^/]+", word.text))
        yield Problem("kubectl refuses this mix of names", "Write either `TYPE NAME...` or `TYPE/NAME...`.", odd.at)
    elif any(slashed) or len(words) > 1:
        if selecting := _selecting(line):
            message = f"`{use.subject}` refuses a name together with `--{selecting}`"
            yield Problem(message, "Remove one of them.", words[-1].at)
    elif not _means_all(line, words[0].text) and not any(line.option(name) for name in _SELECTS):
        message = f"`{use.subject}` takes `{words[0].text}` for a type, and is given no name"
        yield Problem(message, "Write `TYPE/NAME`.", words[0].at)


def _means_all(line: Invocation, types: str) -> bool:
    verb = line.name.split()[0]
    if verb == "rollout":  # it works on no custom kind, so any other word was meant as a name
        return any(type == "all" or builtin_kind(type.partition(".")[0]) for type in types.split(","))
    return verb in _TYPE_ALONE_MEANS_ALL


def _selecting(line: Invocation) -> str | None:
    # The selector of `expose` is the new Service's.
    names = {"delete": _SELECTS, "taint": (), "expose": ()}.get(line.name, _SELECTS[:2])
    return next((name for name in names if line.is_on(name)), None)
