from collections.abc import Iterator

from assertions.names import nearest
from policies.model.kubectl.invocation import TAKES_COMMAND, Option
from policies.model.kubectl.table import EVER, command_names, subcommand
from policies.rule import Example, Rule
from policies.rules.kubectl._history import flag_mistake
from policies.rules.kubectl._uses import Problem, Use, each_use, is_slip, listed


def problems(use: Use) -> Iterator[Problem]:
    line, words = use.line, use.call.command.words
    if line.stray:
        return  # the flags may be a plugin's
    for option in line.options:
        if option.flag:
            present = option.flag.short_versions if len(option.spelling) == 2 else EVER
            yield from _in_other_versions(use, option, option.flag.versions if present == EVER else present)
        elif line.name in TAKES_COMMAND and line.trailing is None and _follows_command(use, words.index(option.word)):
            message = f"kubectl takes `{option.spelling}` for its own flag, and `{use.subject}` has no such flag"
            yield Problem(message, "Put `--` before the container's command.", option.at)
            return
        else:
            yield _unknown(use, option)


def _follows_command(use: Use, position: int) -> bool:
    values = [option.next_arg for option in use.line.options if not option.flag]
    return sum(word in use.line.args and word not in values for word in use.call.command.words[:position]) > 1


def _in_other_versions(use: Use, option: Option, present: range) -> Iterator[Problem]:
    if present.stop < EVER.stop:
        mistake = flag_mistake(use.line.name, option.spelling)
        message = f"`{use.subject}` has no flag `{option.spelling}`: it was removed in 1.{present.stop}"
        yield Problem(message, mistake.fix if mistake else "Remove it.", option.at, present)
    elif present.start:
        message = f"`{use.subject}` has no flag `{option.spelling}` before 1.{present.start}"
        long = f"--{option.flag.name}" if option.flag else ""
        fix = "Remove it, or move to that version." if long == option.spelling else f"Write `{long}`."
        yield Problem(message, fix, option.at, present)


def _unknown(use: Use, option: Option) -> Problem:
    name, spelling = use.line.name, option.spelling
    message = f"`{use.subject}` has no flag `{spelling}`"
    if mistake := flag_mistake(name, spelling):
        message += f": it was removed in 1.{mistake.removed_in}" if mistake.removed_in else ""
        return Problem(message, mistake.fix, option.at, range(mistake.removed_in))
    flags = subcommand(name).flags
    known = [known for known, flag in flags.items() if known.startswith("--") and not flag.deprecated]
    if (doubled := "-" + option.word.text.partition("=")[0]) in known:
        return Problem(message, f"Write `{doubled}`, with two dashes.", option.at)
    if slip := next((other for other in known if len(other) > 4 and is_slip(spelling, other)), None):
        return Problem(message, f"Did you mean `{slip}`?", option.at)
    near = next((other for other in (spelling[1:], spelling.swapcase()) if other in flags), None)
    if len(spelling) > 3:
        near = nearest(spelling, known, 0.75) or next((other for other in known if other.startswith(spelling)), None)
    if near:
        return Problem(message, f"Did you mean `{near}`?", option.at, only_unlisted=True)
    owners = [other for other in command_names() if spelling in subcommand(other).flags]
    hint = (
        f"It belongs to {listed(owners, 'and')}." if 0 < len(owners) < 5 else f"`{use.subject} --help` lists the flags."
    )
    return Problem(message, f"Remove it. {hint}", option.at, only_unlisted=True)


RULE = Rule(
    id="kubectl/unknown-flag",
    severity="error",
    summary="A flag that the kubectl command does not take",
    explanation="kubectl exits 1, having done nothing, on a flag that the command never had, has dropped, or gains "
    "only in a version later than the pinned one.",
    example=Example(
        "deploy.sh", "kubectl rollout restart deployment/web --record\n", "kubectl rollout restart deployment/web\n"
    ),
    check=each_use(problems),
)
