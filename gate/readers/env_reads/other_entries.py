"""The files that Node's runners and migration tools, and Go's programs, start with."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence

from gate.readers.env_reads.javascript import prisma_schema, script_file
from gate.readers.env_reads.launches import Launched, Site
from policies.model.env_read import Entry
from policies.model.files import join
from policies.model.image import Copy
from policies.model.shell import Command

_RUNNERS = (
    "node",
    "nodejs",
    "tsx",
    "ts-node",
    "ts-node-dev",
    "nodemon",
    "babel-node",
    "bun",
    "pm2-runtime",
    "vite-node",
)
_PRELOADS = ("-r", "--require", "--import", "--loader", "--experimental-loader", "--project", "-P", "--watch-path")
# A tool, the flags that name its configuration, and the files that it looks for without them.
_TOOLS = {
    "knex": (("--knexfile",), ("knexfile",)),
    "sequelize": (("--config",), ("config/config",)),
    "sequelize-cli": (("--config",), ("config/config",)),
    "drizzle-kit": (("--config",), ("drizzle.config",)),
    "typeorm": (("-d", "--dataSource"), ()),
    "typeorm-ts-node-commonjs": (("-d", "--dataSource"), ()),
    "nest": ((), ("src/main",)),
}
_PRISMA_CONNECTS = {"deploy", "dev", "status", "reset", "resolve", "push", "pull"}


def launch_node(site: Site, program: str, args: Sequence[str]) -> Launched | None:
    if program == "prisma" and _PRISMA_CONNECTS.intersection(args):
        named = site.option("--schema")
        schema = site.file(named) if named else prisma_schema(site.model.files, site.folders[:1])
        return Launched(tuple(Entry(path) for path in (_script(site, "prisma.config"), schema) if path))
    if program in _TOOLS and (program != "nest" or "start" in args):
        flags, usual = _TOOLS[program]
        found = next(filter(None, (_script(site, name) for name in (site.option(*flags), *usual) if name)), None)
        has_own_address = site.option("--url", "--connection")
        return Launched((Entry(found),), (".env",)) if found and not has_own_address else None
    if program not in _RUNNERS or {"-e", "--eval", "-p", "--test", "--check", "test", "build", "install"} & set(
        args[:2]
    ):
        return None
    preloads = [value.text for value in site.command.options(*_PRELOADS)]
    preloads += re.findall(r"(?:-r|--require|--import)[ =](\S+)", site.variable("NODE_OPTIONS"))
    operands = [arg for arg in args if not arg.startswith("-") and arg not in (*preloads, "run", "watch", "start")]
    loaded = list(site.env_files("--env-file", "--env-file-if-exists"))
    loaded += [".env"] if program == "bun" or "dotenv" in " ".join(preloads) else []
    found = next((_script(site, operand) for operand in operands if operand not in loaded), None)
    first = (_script(site, preload) for preload in preloads if preload.startswith("."))
    return Launched((*map(Entry, filter(None, first)), Entry(found, as_main=True)), tuple(loaded)) if found else None


def go_builds(commands: Iterable[Command]) -> tuple[Command, ...]:
    return tuple(found for found in commands if found.program == "go" and found.args[:1] in (("build",), ("install",)))


def launch_go(site: Site, program: str, args: Sequence[str]) -> Launched | None:
    if program == "go":
        return _go_package(site, site.command) if args[:1] == ["run"] else None
    steps = site.dockerfile.final.steps if site.dockerfile and site.go_builds else ()
    copies = (step for step in steps if isinstance(step, Copy) and posixpath.basename(step.destination) == program)
    names = {program, *(posixpath.basename(source) for copy in copies for source in copy.sources)}  # before a rename
    found = [build for build in site.go_builds if _binary_of(build) in names]
    # With no `-o`, the binary is named for its module.
    is_only = site.dockerfile and len(site.go_builds) == 1 and not site.go_builds[0].options("-o")
    written = site.command.words[0].text
    if is_only and re.fullmatch(r"\.?/(?:app/)?[\w-]+", written) and not (site.file(written) or site.command.via):
        found = list(site.go_builds)
    return _go_package(site, found[-1]) if found else None


def _script(site: Site, path: str) -> str | None:
    """The source of a script, which a build may have compiled into `dist`."""
    index = site.model.files
    if path == "." and (package := site.file("package.json")):
        main = re.search(r'"main"\s*:\s*("[^"\\]*")', site.code.text(package))
        path = json.loads(main[1]) if main else "index.js"
    if found := next(filter(None, (script_file(index, one) for one in site.command.place.candidates(path))), None):
        return found
    if not (built := re.fullmatch(r"(?:(.*)/)?(?:dist|build|lib|out)/(.+)", path)) or "node_modules" in path:
        return None
    inner = built[1] or "" if not path.startswith("/") else ""
    sources = (join(folder, posixpath.join(inner, root, built[2])) for folder in site.folders for root in ("src", ""))
    return next(filter(None, (script_file(index, source) for source in sources)), None)


def _package_operand(build: Command) -> str:
    outputs = [value.text for value in build.options("-o")]
    operands = (arg for arg in build.args[1:] if arg not in outputs and re.fullmatch(r"\.|\./\S*|\S+\.go|/\S+", arg))
    return next(operands, ".")


def _binary_of(build: Command) -> str:
    output = next((value.text for value in build.options("-o") if not value.text.endswith(("/", "."))), None)
    return posixpath.basename(
        build.place.absolute(output or _package_operand(build).removesuffix(".go")) or output or ""
    )


def _go_package(site: Site, build: Command) -> Launched | None:
    found = build.place.find(_package_operand(build), site.model.files)
    if found is None or any("@" in arg or "..." in arg for arg in build.args):
        return None
    files = site.code.go.package(posixpath.dirname(found) if found.endswith(".go") else found)
    mains = [path for path in files if "\nfunc main(" in site.code.text(path) and (path == found or found not in files)]
    if len(mains) != 1:
        return None
    return Launched(tuple(Entry(path, calls=("main",) if path in mains else ()) for path in files))
