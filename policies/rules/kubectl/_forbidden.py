"""Matches `policy.kubectl.forbid` by meaning: `delete ns/x` is `delete namespace`, and `-A` is `--all-namespaces`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from policies.model.kubectl.invocation import FALSE, TRUE, Invocation, Option, parse
from policies.model.kubectl.resources import Target, targets
from policies.model.kubectl.table import subcommand
from policies.model.source import Location, Value
from policies.model.spec import Spec
from policies.rules.kubectl._uses import Use


def bans(spec: Spec, use: Use) -> Iterator[tuple[Value, Location]]:
    """Each entry that forbids this use, with the place that it objects to."""
    if use.line.is_on("help"):
        return
    for entry in spec.forbidden_kubectl:
        words = entry.text.removeprefix("kubectl ").split()
        ban = parse(tuple(Value(word, entry.at) for word in words))
        if not ban.name and words and words[0].startswith("-"):  # flags alone, read as this command would read them
            ban = parse(tuple(Value(word, entry.at) for word in (*use.line.name.split(), *words)))
        flags = [_matching(option, use) for option in ban.options]
        if words and _names_command(ban, use.line) and all(flags) and _names_arguments(ban, use.line):
            yield entry, next((option.at for option in flags if option), use.call.command.at)


def _names_command(ban: Invocation, line: Invocation) -> bool:
    return line.name == ban.name or (line.name.startswith(f"{ban.name} ") and not ban.args)


def _matching(banned: Option, use: Use) -> Option | None:
    line = use.line
    flag = banned.flag or subcommand(line.name).flags.get(banned.spelling)
    if not flag:
        return next((option for option in line.options if option.spelling == banned.spelling), None)
    if not (option := line.option(flag.name)):
        return None
    if not banned.value:
        return option if flag.type != "bool" or line.is_on(flag.name) else None
    if flag.type == "bool":
        return option if any(banned.text in truth and option.text in truth for truth in (TRUE, FALSE)) else None
    given = [value.text for value in line.values(flag.name)] if flag.type == "list" else [option.text]
    return option if any(fnmatchcase(text, banned.text) for text in given) else None


def _names_arguments(ban: Invocation, line: Invocation) -> bool:
    if wanted := targets(ban):
        return any(_covers(banned, target) for banned in wanted for target in targets(line))
    given = [word.text for word in line.args]
    return len(given) >= len(ban.args) and all(map(fnmatchcase, given, (word.text for word in ban.args)))


def _covers(banned: Target, target: Target) -> bool:
    if banned.kind.partition(".")[0].removesuffix("s") != target.kind.partition(".")[0].removesuffix("s"):
        return False
    return not banned.name or bool(target.name and fnmatchcase(target.name.text, banned.name.text))
