"""Mistakes in how a command is put together, which show without looking at a file of the image."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from policies.model.contents.programs import NODE_PROGRAMS, PYTHON_PROGRAMS, SERVERS
from policies.model.contents.replay import as_tool
from policies.model.process import Startup
from policies.model.repository import Model
from policies.model.roles import role_of
from policies.model.shell import SHELLS, Command
from policies.model.source import UNKNOWN, Value
from policies.model.startup.defect import Defect

_RUNTIMES = ("python", "node", "java", "npm", "yarn", "pnpm", "curl", "wget", "sleep", "migrate")
_VARIABLE = r"(?<![$\\])\$\{?([A-Z][A-Z\d_]*)\b(?!\.)"
_OPERATOR = r"&&|\|\|?|;|&|[12]?>>?|2>&1"
# A literal `$` does no harm after these, or is the program's own to read.
_TAKES_ANY_TEXT = r"-[cenHp]|--(eval|print|name|hostname|header|user-agent|.*format|.*prefix)"
_ENDS_SOON = r"echo|printf|mkdir|chown|chmod|cat|date|nc|pg_isready|.*manage\.py (collectstatic|wait_for_db)\b.*"


def form_defects(model: Model, startup: Startup) -> Iterator[Defect]:
    argv, stage = startup.argv, startup.process.dockerfile.final if startup.process.dockerfile else None
    if launch := startup.shell_form:
        assert launch.script
        if re.match(r"""\[(?!\[)(\S|\s*(["'])[^"']*\2\s*,)""", launch.script.value.strip()):
            yield Defect("not-json", "", (launch.at,))
        elif stage and launch is stage.entrypoint:
            yield from _swallowed(model, startup)
        elif len(argv) > 3:
            yield from _after_entrypoint(model, startup, "shell-cmd")
    elif argv and startup.is_whole:
        yield from _first_word(model, startup)
    for command in startup.script.commands:
        if not command.conditional and command.words[-1] in argv and not startup.shell_form:
            yield from (
                _of_shell(startup, command) if command.program in SHELLS else _unexpanded(model, startup, command)
            )
    if startup.arguments and len(argv) > len(startup.arguments) and not startup.shell_form:
        yield from _after_entrypoint(model, startup, "appended")
        yield from _not_passed_on(model, startup)
    yield from _detached(startup)


def _is_known(command: Command) -> bool:
    """Whether the program is known to take its arguments as they are."""
    return as_tool(command)[0] in (*PYTHON_PROGRAMS, *NODE_PROGRAMS, *_RUNTIMES) or command.program.startswith("python")


def _names_program(word: str) -> bool:
    name = re.sub(r"^python[\d.]*$", "python", word.rpartition("/")[2])
    return name in (*PYTHON_PROGRAMS, *SHELLS, "python", "node", "npm", "npx", "yarn")


def _hands_on(model: Model, startup: Startup, command: Command) -> bool:
    """An entrypoint in Python or JavaScript, which may run its arguments."""
    scripts = [word for word in command.words[:3] if re.search(r"\.(py|[cm]?js)$", word.text)]
    if not scripts or not startup.arguments or scripts[0] in startup.arguments:
        return False
    return bool(
        re.search(rb"os\.(exec|system)|subprocess|child_process", _source(model, command, scripts[0]) or b"os.exec")
    )


def _first_word(model: Model, startup: Startup) -> Iterator[Defect]:
    first = startup.argv[0]
    if re.match(r"[\w./-]+\s+\S", first.text) and not re.match(r"/[^\s.]+ \w[^\s/]*/", first.text):
        yield Defect("one-word", first.text.split()[0], (first.at,))
    elif (variable := re.search(_VARIABLE, first.text)) and _is_meant(model, startup, first, variable[1]):
        yield Defect("variable", variable[1], (first.at,), "exec")
    elif re.match(r"--?[a-z]", first.text):
        stage = startup.process.dockerfile.final if startup.process.dockerfile else None
        replaced = stage.cmd.at if stage and stage.cmd and stage.cmd.at.path != first.at.path else None
        yield Defect(
            "only-options", first.text.partition("=")[0], (first.at, replaced and replaced.labelled("replaced"))
        )


def _of_shell(startup: Startup, command: Command) -> Iterator[Defect]:
    """`sh -c` runs one word, and those after it are only its `$0`, `$1` and so on."""
    flags = list(takewhile(lambda word: re.fullmatch(r"[-+][-\w]*|pipefail|errexit", word), command.args))
    if len(flags) == len(command.args) or not command.words[len(flags) + 1].known:
        return
    script, *rest = command.words[len(flags) + 1 :]
    if not any(re.fullmatch(r"-\w*[cs]\w*", flag) for flag in flags):
        if re.match(r"[\w./-]+\s+\S", script.text):
            yield Defect("one-word", script.text.split()[0], (script.at,))
    elif rest and not re.search(r"\$\{?[\d@*#]|\bfor \w+\s*;|getopts|^\.|\bsource\b", script.text):
        is_alone = len(script.text.split()) == 1 and _names_program(script.text)
        is_more_code = rest[0].text == "&&" or (" " in rest[0].text and _names_program(rest[0].text.split()[0]))
        if is_alone or is_more_code or (startup.process.dockerfile and rest[0].text not in ("--", "_", *SHELLS)):
            places = (rest[0].at, script.at.labelled("only this is run"))
            yield Defect("after-script", command.program, places, is_sure=is_alone or is_more_code)


def _unexpanded(model: Model, startup: Startup, command: Command) -> Iterator[Defect]:
    """Shell syntax that reaches a program with no shell on the way."""
    process = startup.process
    is_compiled = process.dockerfile and any(one.program == "go" for one in process.dockerfile.commands)
    is_script = re.search(r"\.sh$|entrypoint|wait|^(find|xargs|su|ssh|watch|expr)$", command.program)
    is_known = _is_known(command) or bool(is_compiled and not is_script)
    is_followed = any(command.at in other.via for other in startup.script.commands)
    if is_script or (is_followed and not is_known) or _hands_on(model, startup, command):
        return
    is_sure = startup.is_whole and is_known
    for before, word in pairwise(command.words):
        if word not in startup.argv:
            continue
        option = word.text.partition("=")[0] if word.text.startswith("--") else before.text
        is_any_text = re.fullmatch(_TAKES_ANY_TEXT, option) and (option != "-p" or command.program == "node")
        is_springs = command.program == "java" and re.match(r"(-D|--).*\$\{", word.text)  # which expands them itself
        variable = None if is_any_text or is_springs else re.search(_VARIABLE, word.text)
        if variable and is_known and _is_meant(model, startup, word, variable[1]):
            defined = process.env.values.get(variable[1])
            places = (word.at, defined and defined.at.labelled("set here"))
            yield Defect("variable", variable[1], places, command.program, is_sure=startup.is_whole)
        elif re.fullmatch(_OPERATOR, word.text) and (is_known or word.text == "&&"):
            yield Defect("operator", word.text, (word.at,), command.program, is_sure=is_sure)
        elif re.match(r"--[a-z][\w-]* +\S", word.text) and as_tool(command)[0] in PYTHON_PROGRAMS:
            yield Defect("joined-option", word.text.split()[0], (word.at,), command.program, is_sure=is_sure)


def _is_meant(model: Model, startup: Startup, word: Value, name: str) -> bool:
    """Whether it is for the container to expand, and neither for a deploy step nor for the application."""
    process = startup.process
    entries = (entry for one in model.entrances if one.process is process for entry in one.entries)
    texts = filter(None, (model.files.checked_out(entry.path) for entry in entries))
    if any(re.search(rb"expandvars|os\.Expand", text.data) for text in texts):
        return False
    if process.dockerfile and word.at.path == process.dockerfile.path:
        return True
    is_filled = any(
        name in " ".join(command.args) or (command.program == "envsubst" and not _lists_variables(command))
        for run in model.runs()
        for command in run.commands
        if run.kind in ("job", "script") and command.program in ("envsubst", "sed")
    )
    value = process.env.values.get(name)
    if value is None:  # `${NAME}` is the usual placeholder, and `$NAME` may well come from `envFrom`
        return not is_filled and bool(process.dockerfile) and process.env.open and f"${name}" in word.text
    return not is_filled and not re.search(rf"\$\{{?{name}\b", value.text)


def _lists_variables(envsubst: Command) -> bool:
    """Then it replaces no others."""
    listed = " ".join(envsubst.args)
    return "$" in listed and UNKNOWN not in listed


def _swallowed(model: Model, startup: Startup) -> Iterator[Defect]:
    """A shell-form ENTRYPOINT is given no arguments."""
    launch, commands = startup.shell_form, startup.script.commands
    assert launch and launch.script
    if not startup.arguments or re.search(r"\$\{?[\d@*]", launch.script.value) or not commands:
        return
    first = startup.arguments[0]
    text = _source(model, commands[0]) if not commands[0].args else b""
    hands_over = re.search(rb'(?m)^exec "?\$@"?$', text) and not re.search(rb"set --|\$\{?[#1]|-z", text)
    needs_them = bool(hands_over) or (len(commands) == 1 and not commands[0].args and _is_known(commands[0]))
    is_other_command = first.at.path != launch.at.path and _names_program(first.text)
    if needs_them or not {word.text for word in startup.arguments} <= set(launch.script.value.split()):
        places = (launch.at, first.at.labelled("dropped"))
        yield Defect("shell-entrypoint", "", places, is_sure=needs_them or is_other_command)


def _only_prepares(model: Model, command: Command) -> bool:
    is_brief = any(re.fullmatch(_ENDS_SOON, text) for text in (command.program, " ".join(command.args)))
    return is_brief or role_of(command, model.spec) == "migrate" or (command.program == "sleep" and command.conditional)


def _source(model: Model, command: Command, word: Value | None = None) -> bytes:
    """Of the repository's file that a word of the command names, by default its first."""
    written = (word or command.words[0]).text
    path = command.place.find(written, model.files)
    named = [path] if path else model.files.named(written.rpartition("/")[2])[:1]
    return b"".join(found.data for found in map(model.files.checked_out, named) if found)


def _not_passed_on(model: Model, startup: Startup) -> Iterator[Defect]:
    """An entrypoint script that never looks at its arguments."""
    commands, first = startup.script.commands, startup.arguments[0]
    if len(commands) < 2 or commands[0].at not in commands[-1].via or not _names_program(first.text):
        return
    text = _source(model, commands[0]) or b"$@"
    if commands[0].program not in SHELLS and not re.search(rb"\$\{?[\d@*#]|(?m:^\s*(\.|source) )|getopts", text):
        ends = all(_only_prepares(model, command) for command in commands[1:])
        if ends or not any(command.program == first.text for command in commands):
            places = (commands[-1].at.labelled("the script ends here"), first.at.labelled("never run"), commands[0].at)
            yield Defect("not-passed-on", commands[0].program, places, is_sure=ends)


def _after_entrypoint(model: Model, startup: Startup, kind: str) -> Iterator[Defect]:
    """A whole command that becomes the arguments of the ENTRYPOINT's program."""
    first, command = startup.arguments[0], next(iter(startup.script.commands), None)
    if not command or first not in command.words[1:] or not _is_known(command) or _hands_on(model, startup, command):
        return
    places, program = (first.at, command.at.labelled("they are added to this")), as_tool(command)[0]
    given = command.words[1 : command.words.index(first)]
    if kind == "shell-cmd":
        yield Defect("shell-cmd", command.program, places)
    elif _names_program(first.text) and not (given and given[-1].text.startswith("-")):
        is_twice = first.text == program and not given
        # A script may mean to be given such a word, but a server does not.
        is_other = startup.process.deployed and program != "flask" and not command.args[0].endswith("manage.py")
        if is_twice or program in SERVERS or (is_other and len(startup.arguments) > 1):
            is_sure = is_twice or (program in SERVERS and (program, first.text) != ("gunicorn", "gunicorn"))
            yield Defect("twice" if is_twice else "appended", first.text, places, command.program, is_sure=is_sure)


def _detached(startup: Startup) -> Iterator[Defect]:
    """The container ends with its first process."""
    last = next(reversed(startup.script.commands), None)
    if startup.hook or not last or last.conditional or UNKNOWN in "".join(last.args):
        return
    program, words = as_tool(last)
    options = {"gunicorn": {"-D", "--daemon"}, "celery": {"-D", "--detach"}}.get(program, set()).intersection(words)
    is_pm2 = program == "pm2" and words[:1] == ("start",) and not {"--no-daemon", "--attach"}.intersection(words)
    if options or is_pm2:
        yield Defect("detaches", program, (last.at,), min(options, default="start"))
