from collections.abc import Iterator

from policies.model.kubectl.invocation import FALSE, TRUE
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.kubectl._forbidden import bans
from policies.rules.kubectl._history import flag_mistake
from policies.rules.kubectl._uses import Problem, Use, uses


def check(model: Model) -> Iterator[Finding]:
    for use in uses(model):
        if use.line.parsed:
            banned = {at for _, at in bans(model.spec, use)}
            yield from use.findings(problem for problem in _problems(use) if problem.at not in banned)


def _problems(use: Use) -> Iterator[Problem]:
    for option in use.line.options:
        if option.flag and all(minor in option.flag.deprecated for minor in use.minors):
            mistake = flag_mistake(use.line.name, f"--{option.flag.name}")
            message = f"`{option.spelling}` is deprecated: `{use.subject}` hides it from its help and warns about it"
            yield Problem(message, mistake.fix if mistake else "Remove it: it has no effect.", option.at)
    if dry_run := use.line.option("dry-run"):
        detached = dry_run.next_arg and dry_run.next_arg.text in ("client", "server", "none")
        if dry_run.text in (*TRUE, *FALSE) and not detached:
            message = "`--dry-run` with no value, or with a boolean, is deprecated"
            yield Problem(message, f"Write `--dry-run={use.line.dry_run}`.", dry_run.at)


RULE = Rule(
    id="kubectl/deprecated",
    severity="warning",
    summary="A kubectl flag that is on its way out",
    explanation="kubectl still takes the flag, but hides it from `--help` and prints a warning. The command will fail "
    "once the flag is removed.",
    example=Example(
        "deploy.sh",
        "kubectl set image deployment/web web=web:2 --record\n",
        "kubectl set image deployment/web web=web:2\n",
    ),
    check=check,
)
