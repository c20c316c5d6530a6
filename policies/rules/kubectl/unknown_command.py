from collections.abc import Iterator

from assertions.names import nearest
from policies.model.kubectl.resources import builtin_kind
from policies.model.kubectl.table import command_names, subcommand
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Example, Finding, Gap, Rule
from policies.rules.kubectl._history import COMMANDS
from policies.rules.kubectl._uses import Problem, Use, is_slip, listed, uses

_TAKE_PLUGINS = ("", "create")
_RUN_ALONE = ("", "alpha", "apply", "certificate", "cluster-info", "create")
# Well-known plugins whose names are one letter from a built-in command.
_LIKE_A_SLIP = ("execs", "helm", "tap", "topo", "waitx")


def check(model: Model) -> Iterator[Finding | Gap]:
    for use in uses(model):
        at, word = use.call.command.at, use.line.stray
        if word and not word.known:
            yield Gap(f"{at.path}:{at.line}", "kubectl's command depends on a value that cannot be known", at.path)
        elif word and word.text:
            problems = list(_strays(use, word))
            yield from use.findings(problems)
            if not problems and not use.line.is_on("help"):
                yield Gap(f"{at.path}:{at.line}", f"`{use.subject} {word.text}` is taken to be a plugin", at.path)
        elif not word and _lacks_subcommand(use):
            choices = listed(_children(use.line.name))
            yield from use.findings([Problem(f"`{use.subject}` needs a subcommand", f"Add {choices}.", at)])


def _lacks_subcommand(use: Use) -> bool:
    line = use.line
    return line.parsed and not line.open and line.name not in _RUN_ALONE and bool(subcommand(line.name).children)


def _children(parent: str) -> list[str]:
    return [name.rpartition(" ")[2] for name in dict.fromkeys(subcommand(parent).children.values())]


def _strays(use: Use, word: Value) -> Iterator[Problem]:
    line, parent = use.line, use.line.name
    message, children = f"`{use.subject}` has no command `{word.text}`", subcommand(parent).children
    before = [option for option in line.options if _stands_before(use, option.word, word)]
    if flag := next((option for option in before if option.next_arg and option.next_arg.text in children), None):
        message = f"kubectl takes the word after `{flag.spelling}` for its value, and then finds no command"
        yield Problem(message, f"Move `{flag.spelling}` to after the command.", flag.at)
    elif mistake := COMMANDS.get(f"{parent} {word.text}".strip()):
        message += f": it was removed in 1.{mistake.removed_in}" if mistake.removed_in else ""
        yield Problem(message, mistake.fix, word.at, range(mistake.removed_in))
    elif slip := _slip(word.text, parent):
        yield Problem(message, f"Did you mean `{slip}`?", word.at)
    elif parent in ("apply", "create") and word.text.endswith((".yaml", ".yml", ".json", "/")):
        yield Problem(f"`{use.subject}` takes files only after `-f`", "Put `-f` before each file.", word.at)
    elif parent not in _TAKE_PLUGINS or (parent and builtin_kind(word.text)):
        near = nearest(word.text, children)
        fix = f"Did you mean `{near}`?" if near else f"Use {listed(_children(parent) or ['kubectl'])}."
        fix = "Name what to apply with `-f` or `-k`." if parent == "apply" and not near else fix
        yield Problem(message, fix, word.at, only_unlisted=True)
    elif before:
        fix = "If it is a plugin, move the flags to after its name."
        yield Problem(f"{message}, and refuses flags before a plugin's name", fix, word.at, only_unlisted=True)
    elif word.text in ("kubectl", "pod", "job") or "/" in word.text or (len(word.text) > 3 and builtin_kind(word.text)):
        yield Problem(message, "Start with a verb, such as `get`.", word.at)
    elif whole := [name for name in command_names() if name.endswith(f" {word.text}")]:
        yield Problem(
            f"{message}, unless a plugin adds it", f"Did you mean {listed(whole)}?", word.at, severity="warning"
        )


def _stands_before(use: Use, first: Value, second: Value) -> bool:
    words = use.call.command.words
    return words.index(first) < words.index(second)


def _slip(word: str, parent: str) -> str | None:
    names = _children(parent)
    slips = (name for name in names if len(name) > 2 and is_slip(word, name) and not _differs_in_front(word, name))
    return None if word in _LIKE_A_SLIP else next(slips, None)


def _differs_in_front(word: str, name: str) -> bool:
    """Plugins are named so, as `pexec` and `konfig` are."""
    return word.lower() != name and word[1:] in (name, name[1:])


RULE = Rule(
    id="kubectl/unknown-command",
    severity="error",
    summary="A kubectl command that does not exist",
    explanation="kubectl exits 1 on a command that it lacks or has dropped. An unknown first word may be a plugin, so "
    "it is an error only when it is a known mistake, one letter from a real command, or placed after a flag.",
    example=Example("deploy.sh", "kubectl restart deployment/web\n", "kubectl rollout restart deployment/web\n"),
    check=check,
)
