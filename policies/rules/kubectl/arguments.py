import re
from collections.abc import Iterator
from itertools import islice

from policies.model.kubectl.invocation import TAKES_COMMAND, Invocation, Option
from policies.model.kubectl.resources import builtin_kind
from policies.model.kubectl.table import subcommand
from policies.model.source import Value
from policies.rule import Example, Rule
from policies.rules.kubectl._objects import name_problems, object_problems
from policies.rules.kubectl._uses import Problem, Use, each_use

_MANY = 10_000
_NONE = ("api-resources", "api-versions", "apply", "auth reconcile", "config view", "create", "diff", "version")
_ONE_NAME = (
    "delete-cluster",
    "delete-context",
    "delete-user",
    "set-cluster",
    "set-credentials",
    "unset",
    "use-context",
)
# The least and most arguments, how they are written, and the flags that may stand in their place.
_SHAPES: dict[str, tuple[int, int, str, tuple[str, ...]]] = {
    **dict.fromkeys(_NONE, (0, 0, "", ())),
    **{f"config {verb}": (1, 1, "NAME", ()) for verb in _ONE_NAME},
    **dict.fromkeys(("cordon", "uncordon", "drain"), (1, _MANY, "NODE", ("selector",))),
    **dict.fromkeys(("certificate approve", "certificate deny"), (1, _MANY, "NAME", ("filename", "kustomize"))),
    **dict.fromkeys(("top node", "top pod"), (0, 1, "[NAME]", ("selector", "field-selector"))),
    "attach": (1, 2, "POD", ()),
    "auth can-i": (2, 2, "VERB TYPE", ("list",)),
    "completion": (1, 1, "SHELL", ()),
    "config rename-context": (2, 2, "OLD NEW", ()),
    "config set": (2, 2, "PROPERTY VALUE", ()),
    "config set-context": (1, 1, "NAME", ("current",)),
    "cp": (2, 2, "SOURCE DESTINATION", ()),
    "debug": (1, _MANY, "POD", ("filename",)),
    "exec": (1, _MANY, "POD -- COMMAND", ("filename",)),
    "explain": (1, 1, "TYPE.FIELD", ()),
    "get": (0, _MANY, "TYPE [NAME]", ("raw",)),
    "kustomize": (0, 1, "[FOLDER]", ()),
    "logs": (1, 2, "POD [CONTAINER]", ("selector",)),
    "port-forward": (2, _MANY, "TYPE/NAME LOCAL_PORT:PORT", ()),
    "run": (1, _MANY, "NAME", ()),
}
# The form of each argument from the given one on.
_FORMS = {
    "completion": (0, "bash|zsh|fish|powershell", "`bash`, `zsh`, `fish` or `powershell`"),
    "port-forward": (1, r"\d*:[\w-]+|\d+|(?!.*\d{5})[a-z0-9-]{1,15}", "`LOCAL_PORT:PORT`, after `TYPE/NAME`"),
}


def problems(use: Use) -> Iterator[Problem]:
    """Only the first: one misplaced word upsets all that follow."""
    if use.line.parsed:
        checks = (_detached, _exec, _count, _forms, object_problems, name_problems)
        yield from islice((problem for check in checks for problem in check(use)), 1)


def _detached(use: Use) -> Iterator[Problem]:
    for option in use.line.options:
        if (word := option.next_arg) and _is_value_of(option, word):
            refused = any(next(check(use), None) for check in (_count, object_problems))
            message = f"kubectl takes `{word.text}` for an argument, and not for the value of `{option.spelling}`"
            fix = f"Write `{option.spelling}={word.text}`."
            yield Problem(message, fix, word.at, severity="error" if refused else "warning")


def _is_value_of(option: Option, word: Value) -> bool:
    choices = ("client", "server", "none", "strict", "warn", "ignore", "background", "foreground", "orphan")
    return word.text in ("true", "false") or (word.text in choices and bool(option.flag and option.flag.type != "bool"))


def _exec(use: Use) -> Iterator[Problem]:
    line = use.line
    if line.name != "exec" or line.trailing or any(word.splits for word in line.args[1:]):
        return
    if line.trailing is None and (command := line.args[0 if line.option("filename") else 1 :]):
        message = "`kubectl exec` has refused a command without `--` before it since 1.31"
        sure = command[0].known and not any(word.splits for word in line.args)
        yield Problem(
            message, "Write `kubectl exec POD -- COMMAND`.", command[0].at, range(31), "error" if sure else "warning"
        )
    elif not line.open:
        yield Problem("`kubectl exec` is given no command", "Write `kubectl exec POD -- COMMAND`.", use.call.command.at)


def _counted(line: Invocation) -> tuple[Value, ...]:
    makes_one = line.name.startswith("create ")
    return line.args if line.name in TAKES_COMMAND or makes_one else (*line.args, *(line.trailing or ()))


def _count(use: Use) -> Iterator[Problem]:
    line, args = use.line, _counted(use.line)
    makes_one = line.name.startswith("create ") and not subcommand(line.name).children
    least, most, usage, instead = _SHAPES.get(line.name, (1, 1, "NAME", ()) if makes_one else (0, _MANY, "", ()))
    fix = f"Write `{use.subject} {usage}`, and quote a value that holds spaces." if usage else "Remove it."
    certain = [word for word in args if word.known or not line.open]
    replacing = next((name for name in instead if line.is_on(name) and name not in ("filename", "kustomize")), None)
    if len(certain) > most:
        fix = "Put `-f` before each file, or name their folder." if line.option("filename") and not usage else fix
        yield Problem(f"`{use.subject}` is given too many arguments", fix, certain[most].at)
    elif replacing and certain:
        yield Problem(
            f"`{use.subject}` refuses a name together with `--{replacing}`", "Remove one of them.", certain[0].at
        )
    elif len(args) < least and not line.open and not any(line.option(name) for name in instead):
        yield Problem(f"`{use.subject}` lacks an argument", f"Write `{use.subject} {usage}`.", use.call.command.at)


def _forms(use: Use) -> Iterator[Problem]:
    line, args = use.line, use.line.args
    if line.name == "create job" and line.trailing and line.is_on("from") and line.trailing[0].known:
        yield Problem(
            "a Job made `--from` a CronJob runs the CronJob's command", "Remove this one.", line.trailing[0].at
        )
    if line.open or not args or not all(word.known for word in args):
        return
    start, pattern, described = _FORMS.get(line.name, (len(args), "", ""))
    for word in args[start:]:
        if not re.fullmatch(pattern, word.text):
            yield Problem(f"`{use.subject}` refuses this argument", f"Write {described}.", word.at)
    if line.name == "cp" and len(args) == 2 and (":" in args[0].text) == (":" in args[1].text):
        yield Problem("`kubectl cp` needs one path in a Pod and one here", "Write one as `POD:PATH`.", args[1].at)
    if line.name == "logs" and len(args) == 2 and (line.option("container") or line.is_on("all-containers")):
        yield Problem(
            "`kubectl logs` is given the container twice", "Write `kubectl logs TYPE/NAME -c CONTAINER`.", args[1].at
        )
    if line.name in ("logs", "exec", "port-forward") and len(args) > 1 and builtin_kind(args[0].text):
        message = f"`{use.subject}` takes `{args[0].text}` for the name of a Pod"
        yield Problem(message, f"Write `{args[0].text}/{args[1].text}`.", args[0].at, severity="warning")


RULE = Rule(
    id="kubectl/arguments",
    severity="error",
    summary="A kubectl command with missing, extra or ill-formed arguments",
    explanation="kubectl exits 1 when it is given no object, a type with no name, a kind that the command does not "
    "work on, a change that is not `KEY=VALUE`, a new object's name that is not a host name, or a container's "
    "command without `--`.",
    example=Example(
        "deploy.sh", "kubectl set image deployment/web web:2\n", "kubectl set image deployment/web web=web:2\n"
    ),
    check=each_use(problems),
)
