import re
from collections.abc import Iterator

from assertions.names import nearest
from policies.model.kubectl.invocation import Invocation, Option
from policies.model.kubectl.table import Flag, subcommand
from policies.rule import Example, Rule
from policies.rules.kubectl._formats import BY_TYPE, form_of
from policies.rules.kubectl._languages import field_problems, patch_problems, template_fault
from policies.rules.kubectl._uses import Problem, Use, each_use, listed, since

_TEMPLATED = ("jsonpath", "go-template", "template", "custom-columns")
_REPEATED = ("from-literal", "env", "serviceaccount", "rule", "annotation", "prune-allowlist")
_SERVER_JUDGES = {
    "create cronjob": ("schedule", "restart"),
    "create priorityclass": ("preemption-policy",),
    "expose": ("type", "protocol"),
}
# Values that came after their flag, and the version that brought them.
_NEWER_VALUES = {("wait", "for", "create"): 31, ("debug", "profile", "sysadmin"): 30}


def problems(use: Use) -> Iterator[Problem]:
    line = use.line
    for option in () if line.stray else line.options:
        flag, name = option.flag, f"`{option.spelling}`"
        if not flag:
            return  # what follows may be a container's command
        if not option.value:
            if not flag.optional:
                yield Problem(f"{name} needs a value", "Give it one.", option.at)
        elif not option.value.known:
            continue
        elif option.word.text == option.spelling and _is_flag(line, option.text):
            fails = flag.type in BY_TYPE or flag.name in ("filename", "kustomize", "context", "output")
            message = f"kubectl takes the next flag for the value of {name}"
            yield Problem(message, f"Give {name} a value.", option.at, severity="error" if fails else "warning")
        elif (form := BY_TYPE.get(flag.type)) and not re.fullmatch(form.pattern, option.text):
            yield _refused(option, form.described)
        elif line.parsed and (option is line.option(flag.name) or flag.name in _REPEATED):
            yield from _meaning(line, option, flag)


def _is_flag(line: Invocation, text: str) -> bool:
    return text.partition("=")[0] in subcommand(line.name).flags


def _refused(option: Option, described: str) -> Problem:
    """The value is left out: it may be a secret."""
    at = option.value.at if option.value else option.at
    return Problem(f"kubectl refuses this value for `{option.spelling}`", f"Give it {described}.", at)


def _meaning(line: Invocation, option: Option, flag: Flag) -> Iterator[Problem]:
    form, text, doubled = form_of(line.name, flag.name), option.text, "-" + option.word.text.partition("=")[0]
    if len(option.spelling) == 2 and doubled != f"-{option.spelling}" and doubled in subcommand(line.name).flags:
        message = f"kubectl reads `{doubled[1:]}` as `{option.spelling}` with the value `{doubled[3:]}`"
        yield Problem(message, f"Write `{doubled}`, with two dashes.", option.at)
    elif not text and not flag.optional:
        return  # the same as leaving the flag out
    elif form and not re.fullmatch(form.pattern, text):
        if _is_looked_at(line, flag):
            yield _refused(option, form.described)
    elif first := _NEWER_VALUES.get((line.name, flag.name, text)):
        message = f"`{option.spelling}={text}` came with kubectl 1.{first}"
        yield Problem(message, "Do without it, or move to that version.", option.at, since(first))
    elif flag.formats and not line.option("raw"):
        yield from _output(line, option, flag)
    elif flag.name == "patch":
        yield from patch_problems(line, option)
    elif flag.name == "field-selector":
        yield from field_problems(line, option)


def _is_looked_at(line: Invocation, flag: Flag) -> bool:
    if flag.name in _SERVER_JUDGES.get(line.name, ()):
        return line.dry_run in ("none", "server")
    return flag.name != "prune-allowlist" or bool(line.is_on("prune"))


def _output(line: Invocation, option: Option, flag: Flag) -> Iterator[Problem]:
    name, _, template = option.text.partition("=")
    at = option.value.at if option.value else option.at
    if name.lower() not in flag.formats or (template and not name.startswith(_TEMPLATED)):
        near = nearest(name, flag.formats)
        fix = f"Did you mean `{near}`?" if near and near != name else f"Use {listed(flag.formats)}."
        message = f"`kubectl {line.name}` has no such output format"
        yield Problem(message, fix, at, only_unlisted=not near)
    elif (versions := flag.formats[name.lower()]).start:
        yield Problem(f"`-o {name}` came with kubectl 1.{versions.start}", "Use another format.", at, versions)
    elif name.startswith(_TEMPLATED) and not template and line.is_on("template") is False:
        yield Problem(f"`-o {name}` has no template", f"Write `-o {name}=...`, with no space around `=`.", at)
    elif template and (fault := template_fault(name, template)):
        yield Problem(*fault, at)


RULE = Rule(
    id="kubectl/flag-value",
    severity="error",
    summary="A kubectl flag with a missing or ill-formed value",
    explanation="kubectl exits 1 on a value of the wrong type, such as a duration with no unit, or outside a flag's "
    "choices, such as an output format that the command lacks.",
    example=Example(
        "deploy.sh",
        "kubectl rollout status deployment/web --timeout=300\n",
        "kubectl rollout status deployment/web --timeout=300s\n",
    ),
    check=each_use(problems),
)
