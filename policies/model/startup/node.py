"""Whether Node, npm and Java find the files, scripts and tools that a command names."""

import posixpath
import re
from collections.abc import Iterator

from policies.model.building.acts import history_of
from policies.model.building.packaging import last_node_install, omits_development
from policies.model.contents.outputs import json_at, section
from policies.model.contents.programs import NODE_PROGRAMS
from policies.model.contents.tree import Entry
from policies.model.files import join, parents
from policies.model.image import Copy
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location
from policies.model.startup.defect import Attempt, Defect

_MANAGERS = ("npm", "yarn", "pnpm")
_ENDINGS = (".js", ".ts", ".json", ".mjs", ".cjs", ".node", "/index.js", "/index.ts", "/package.json")
_TAKES_NO_VALUE = r"--[\w-]+=.*|--(enable|experimental|no|trace|expose|use)-(?!loader)[\w-]+|--(inspect|watch|harmony)"
# At the start of a line, so in no function and under no `try`.
_RELATIVE_IMPORT = (
    r"(?m)^(?:(?:(?:const|let|var) (?:\w+|\{[^{}]*\})\s*=\s*|app\.use\([^\n(){]*)?require\(|import (?!type)[^'\";()]*)"
    r"""["'](\.\.?/[^"']+)["']"""
)
# Other packages often bring these as peers.
_PEERS = ("prisma", "ts-node", "typescript", "vite", "next", "knex", "typeorm")


def node_defects(attempt: Attempt) -> Iterator[Defect]:
    command = attempt.session.command
    program, args = command.program, command.args
    if program in NODE_PROGRAMS and not {"npx", "npm exec", "pnpm dlx", "yarn dlx"}.intersection(command.wrappers):
        yield from _tool(attempt, program)
    elif "cross-env" in command.wrappers:
        yield from _tool(attempt, "cross-env")
    if program in ("node", "nodemon", "tsx", "ts-node"):
        words = (word for word in command.words[1:] if not re.fullmatch(_TAKES_NO_VALUE, word.text))
        if (word := next(words, None)) and re.fullmatch(r"(?!-|(watch|inspect)$)[\w./@-]+", word.text):
            yield from _script(attempt, word.text, word.at)
    elif program in _MANAGERS and args:
        yield from _package_script(attempt)
    elif program == "java" and (jars := command.options("-jar")):
        if jars[0].text.endswith(".jar") and "*" not in jars[0].text and attempt.find(jars[0].text).is_absent:
            yield attempt.lacks("no-file", jars[0].text, jars[0].text, jars[0].at)
    elif program == "prisma" and args == ("migrate", "deploy"):
        others = ("prisma", "schema.prisma", "prisma.config.ts", "prisma.config.js", "prisma.config.mjs", ".config")
        package = json_at(attempt.session, "package.json")
        if all(attempt.find(name).is_absent for name in others) and "schema" not in section(package, "prisma"):
            yield attempt.lacks("no-file", "prisma/schema.prisma", "prisma/schema.prisma", command.at)


def _resolve(attempt: Attempt, name: str) -> tuple[str, Entry]:
    """As `require` does, and as TypeScript's runners do with `.js`."""
    paths = (name, *(name + ending for ending in _ENDINGS), re.sub(r"\.js$", ".ts", name))
    found = [(attempt.session.absolute(path), attempt.find(path)) for path in paths]
    has_ending = name.endswith(("js", ".ts"))
    files = [pair for pair in found if pair[1].kind == "file"]
    unknown = [pair for pair in found[: 1 if has_ending else 2] if pair[1].state == "unknown"]
    return next(iter(files + unknown), (found[0][0], Entry("absent")))


def _script(attempt: Attempt, name: str, at: Location) -> Iterator[Defect]:
    path, entry = _resolve(attempt, name)
    if entry.is_absent:
        yield attempt.lacks("no-file", name, name, at, ".js")
    elif entry.state == "unknown" and re.search(r"(^|/)(dist|build)/", entry.source):
        yield Defect("not-built", name, (at, attempt.dockerfile.final.at.labelled("nothing here builds it")), path)
    waiting = [path] if entry.is_present else []
    for importer in waiting:
        text, source = attempt.text(attempt.find(importer)), attempt.find(importer).source
        for found in re.finditer(_RELATIVE_IMPORT, re.sub(r"(?s)/\*.*?\*/|`.*?`", _blanked, text)):
            wanted, stored = (
                posixpath.join(posixpath.dirname(importer), found[1]),
                join(posixpath.dirname(source), found[1]),
            )
            path, entry = _resolve(attempt, wanted)
            kept = [one for ending in ("", *_ENDINGS) if attempt.model.files.is_file(one := f"{stored}{ending}")]
            if entry.is_absent and kept and importer.endswith("js"):
                imported = Location(source, text.count("\n", 0, found.end()) + 1)
                yield attempt.lacks("no-module", found[1], wanted, imported, ".js", "/index.js")._replace(
                    source=kept[0]
                )
            elif entry.is_present and path not in waiting:
                waiting.append(path)


def _blanked(found: re.Match[str]) -> str:
    return re.sub(".", " ", found[0])


def _package_script(attempt: Attempt) -> Iterator[Defect]:
    session, command = attempt.session, attempt.session.command
    own = command.args[: command.args.index("--")] if "--" in command.args else command.args
    runs = own[:1] in (("run",), ("run-script",))
    name = "".join(own[runs : runs + 1])
    if not (runs or name == "start") or UNKNOWN in name or any(word.startswith("-") for word in own):
        return
    folders = parents(session.absolute("_"))
    if all(attempt.find(folder + "/package.json").is_absent for folder in folders):
        yield attempt.lacks("no-file", "package.json", "package.json", command.at)
    package = json_at(session, "package.json")
    has_default = name == "start" and not attempt.find("server.js").is_absent
    # Yarn and pnpm fall back on a program of that name.
    is_strict = name and (command.program == "npm" or name == "start")
    if package and is_strict and name not in section(package, "scripts") and not has_default:
        listing = Location(attempt.find("package.json").source, label="not among its scripts")
        yield Defect("no-script", name, (command.at, listing), ", ".join(section(package, "scripts")))


def _copies_output(step: Copy | Command) -> bool:
    return isinstance(step, Copy) and all(re.search(r"/(dist|build|public|prisma|src)$", one) for one in step.sources)


def _tool(attempt: Attempt, program: str) -> Iterator[Defect]:
    """One that a script of package.json takes from `node_modules`."""
    session, dockerfile, package = attempt.session, attempt.dockerfile, NODE_PROGRAMS[program]
    listing, commands = attempt.find("package.json"), attempt.startup.script.commands
    steps = (step for step in history_of(dockerfile, dockerfile.final) if not _copies_output(step))
    install = last_node_install(dockerfile, [*steps, *commands])
    if session.contents.opaque or not attempt.text(listing) or not isinstance(install, Command):
        return
    project = dockerfile.manifest(listing.source)
    said = (word for one in (*dockerfile.commands, *commands) if one.program in _MANAGERS for word in one.args)
    is_same = install.place.find("package.json", attempt.model.files) == listing.source
    if project.has_workspaces or not is_same or any(word.startswith(package) for word in said):
        return
    at, lock = session.command.at, attempt.find("package-lock.json")
    is_sure = lock.is_present or package not in _PEERS
    if package in project.for_development and omits_development(install):
        listed = project.for_development[package].labelled("for development only")
        yield Defect(
            "only-dev", program, (at, listed, install.at.labelled("a production install")), package, is_sure=is_sure
        )
    elif package not in project.packages and f'node_modules/{package}"' not in attempt.text(lock):
        places = (at, Location(listing.source, label="not among its dependencies"))
        yield Defect("no-package", program, places, package, is_sure=is_sure)
