"""The `gate` command: arguments in, a report and an exit code out."""

import argparse
import sys
from contextlib import suppress
from functools import partial

from gate import __version__
from gate.errors import CannotCheck, UsageError
from gate.report.formats import FORMATS, formatted
from gate.report.report import EXIT_CODES, USAGE_EXIT_CODE, Report
from policies.rule import Gap


def run(words: list[str]) -> int:
    arguments = _parser().parse_args(words)
    try:
        code: int = arguments.action(arguments)
    except UsageError as error:
        from gate.report.text import printable

        sys.stderr.writelines(f"gate: {printable(line)}\n" for line in str(error).split("\n"))
        return USAGE_EXIT_CODE
    except Exception as error:
        from gate.readers.reading import describe_crash

        why = str(error) if isinstance(error, CannotCheck) else describe_crash(error)
        return _print_report(Report(unverified=[Gap(f"gate {arguments.name}", why)]), arguments.format)
    return code


# Left to find the terminal's width, argparse imports shutil and three compression libraries on every run.
_Parser = partial(argparse.ArgumentParser, formatter_class=partial(argparse.HelpFormatter, width=100))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="gate", description="A deploy-time gate for infrastructure changes.")
    parser.add_argument("--version", action="version", version=f"gate {__version__}")
    parser.set_defaults(format=None)
    commands = parser.add_subparsers(dest="name", required=True, metavar="COMMAND", parser_class=_Parser)  # type: ignore[call-overload]

    check = commands.add_parser(
        "check",
        help="check the repository, some paths, pasted text or one command",
        epilog="Exit codes: 0 pass, 1 blocked, 2 wrong usage or an invalid gate.yaml, 3 unverified.",
        allow_abbrev=False,
    )
    check.set_defaults(action=_check)
    check.add_argument("paths", nargs="*", metavar="PATH", help="files or folders; a .md file or - is pasted text")
    check.add_argument("-c", "--command", action="append", default=[], help="check this shell command")
    check.add_argument("--config", metavar="FILE", help="use this gate.yaml for the whole repository")
    check.add_argument("--env", metavar="NAME", help="read only this environment's manifests")
    check.add_argument("--base", metavar="REF", help="block only on what is new since this git revision")
    check.add_argument("--accept-spec-change", action="store_true", help="let the change loosen gate.yaml or waive")
    check.add_argument("--fetch", action="store_true", help="download remote charts and Kustomize bases")
    check.add_argument("--select", action="append", default=[], metavar="RULES", help="only these groups or rules")
    check.add_argument("--strict", action="store_true", help="count whatever is skipped as unverified")
    check.add_argument("--format", choices=FORMATS, help="default: excerpts on a terminal, text in a pipe")

    init = commands.add_parser("init", help="write gate.yaml from what the repository shows", allow_abbrev=False)
    init.set_defaults(action=_init)
    init.add_argument("--print", action="store_true", help="print it, and write no file")

    explain = commands.add_parser("explain", help="list the rules, or explain one")
    explain.set_defaults(action=_explain)
    explain.add_argument("rule", nargs="?", metavar="RULE", help="a rule or a group")
    return parser


def _check(arguments: argparse.Namespace) -> int:
    from gate.workflows.check import check
    from gate.workflows.request import Request

    request = Request(
        arguments.paths,
        arguments.command,
        arguments.config,
        arguments.env,
        arguments.base,
        [name.strip() for names in arguments.select for name in names.split(",")],
        arguments.strict,
        arguments.accept_spec_change,
        fetch=arguments.fetch,
    )
    return _print_report(check(request), arguments.format)


def _init(arguments: argparse.Namespace) -> int:
    from gate.workflows.init import init

    text, report = init(write=not arguments.print)
    if arguments.print:
        _write(text)
    elif report.findings:
        _write("Wrote gate.yaml. The repository already disagrees with itself:\n\n")
        _print_report(report, None)
    else:
        _write("Wrote gate.yaml. Nothing in the repository disagrees with it. Next: gate check\n")
    return 0


def _explain(arguments: argparse.Namespace) -> int:
    from gate.report.manual import explanation, listing
    from gate.workflows.request import selected_rules
    from policies.registry import load_rule

    rules = selected_rules([arguments.rule] if arguments.rule else [])
    _write(explanation(load_rule(rules[0])) if rules == [arguments.rule] else listing(rules))
    return 0


def _print_report(report: Report, format: str | None) -> int:
    _write(formatted(report, format or ("excerpts" if sys.stdout.isatty() else "text")))
    return EXIT_CODES[report.verdict]


def _write(text: str) -> None:
    with suppress(BrokenPipeError):  # as under `| head`: the verdict stands
        sys.stdout.write(text)
        sys.stdout.flush()
