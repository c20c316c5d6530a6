import re
from collections.abc import Iterator

from policies.model.building.acts import Act
from policies.model.building.packaging import call_of, last_node_install, manifest_at, omits_development, says
from policies.model.contents.programs import NODE_PROGRAMS
from policies.model.files import parents
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import Location
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import fails, first_failures

_INSTALLERS = ("npm", "yarn", "pnpm", "apk", "apt-get")
_PACKAGE_OF = {**NODE_PROGRAMS, "ng": "@angular/cli", "babel": "@babel/cli", "swc": "@swc/cli", "run-s": "npm-run-all"}


def check(model: Model) -> Iterator[Finding]:
    return first_failures(model, lambda act: _hook(act) or _node_tool(act) or _python_tool(model, act))


def _is_supplied(act: Act, package: str) -> bool:
    """Whether a command asks for it by name or changes npm's settings, or it may come from a folder above."""
    said = " ".join(word for one in act.earlier if one.program in _INSTALLERS for word in one.args)
    above = (act.session.tree.find(f"{folder}/package.json") for folder in parents(act.session.absolute(".")))
    return bool(
        re.search(rf"(^| )(pkg|set-script|config|{re.escape(package)})($|[ @])", said)
        or any(entry.is_present for entry in above)
        or says(act, ".npmrc", rb"production|include|ignore-scripts")
        or not act.session.contents.base
    )


def _left_out(act: Act, program: str, install: Command, fix: str, side: Location) -> Finding | None:
    package, project = _PACKAGE_OF.get(program, program), manifest_at(act, "package.json")
    listed = project.for_development.get(package)
    if not listed or project.has_workspaces or not omits_development(install) or _is_supplied(act, package):
        return None
    cause = f"`{program}` comes from `devDependencies`, which a production install leaves out"
    return fails(act, cause, fix, side, listed.labelled("for development only"))


def _hook(act: Act) -> Finding | None:
    command, call = act.command, call_of(act.command)
    if not call.installs_node_project or call.verb == "prune" or call.given.has("--prefix", "--cwd", "-C", "--dir"):
        return None
    if re.search(r"(?i)ignore.scripts", " ".join((*command.args, *command.env.values))):
        return None
    fix = "Add `--ignore-scripts`, or let the script pass without it."
    for hook in manifest_at(act, "package.json").hooks:
        plain = re.fullmatch(r"(\S+)[^|;]*", hook.text)
        if found := plain and _left_out(act, plain[1], command, fix, hook.at.labelled("run by the install")):
            return found
    return None


def _node_tool(act: Act) -> Finding | None:
    command, session = act.command, act.session
    is_local = command.at.path.endswith("package.json") or "node_modules/.bin/" in command.words[0].text
    # npx fetches what is missing, but the package `tsc` is not the compiler.
    if not (command.program == "tsc" if "npx" in command.wrappers else is_local):
        return None
    install = last_node_install(act.dockerfile, act.history[: act.position])
    if not install:
        return _never_installed(act)
    listing = session.find("package.json")
    if not isinstance(install, Command) or install.place.find("package.json", session.files) != listing:
        return None
    fix = "Install with `--include=dev`, build, and prune afterwards."
    return _left_out(act, command.program, install, fix, install.at.labelled("a production install"))


def _never_installed(act: Act) -> Finding | None:
    program = act.command.program
    package = _PACKAGE_OF.get(program, program)
    if package not in manifest_at(act, "package.json").packages or _is_supplied(act, package) or act.run.mounts:
        return None
    folders = (act.session.tree.find(act.session.absolute(name)) for name in ("node_modules", ".pnp.cjs"))
    is_tried = any(one.program in ("yarn", "pnpm", "corepack") or "i" in one.args for one in act.earlier)
    if is_tried or any(one.is_present for one in folders) or any("install" in call_of(one).verb for one in act.earlier):
        return None
    cause = f"`{program}` comes from `{package}`, and this stage has not installed the project's packages"
    return fails(act, cause, "Run `npm ci` first, or copy `node_modules` from the stage that did.")


def _python_tool(model: Model, act: Act) -> Finding | None:
    """`uv run` is not judged: it installs the development group after all."""
    program = act.command.program
    if "poetry run" not in act.command.wrappers or any(program in " ".join(one.args) for one in act.earlier):
        return None
    installs = [one for one in act.earlier if call_of(one)[:2] == ("poetry", "install")]
    if len(installs) != 1 or call_of(installs[0]).given.value("--only") != "main":
        return None
    wanted = act.session.find("pyproject.toml"), program
    listed = [one for found in model.packages for one in found.declared if (one.at.path, one.name) == wanted]
    if not listed or not all(one.dev for one in listed):
        return None
    cause = f"`{program}` is a development dependency, which the install leaves out"
    sides = (installs[0].at.labelled("a production install"), listed[0].at.labelled("for development only"))
    return fails(act, cause, "Run it in a stage that installs every group.", *sides)


_DOCKERFILE = "FROM node:22-slim\nWORKDIR /app\nCOPY . .\nRUN npm install%s\nRUN npm run build\n"
_PACKAGE = '{"scripts": {"build": "tsc"}, "devDependencies": {"typescript": "^5.6.0"}}\n'

RULE = Rule(
    "image/omitted-tool",
    "error",
    "A build step runs a tool that a production install left out",
    "`--omit=dev`, `--production` and `NODE_ENV=production` all leave out `devDependencies`, where compilers and "
    "bundlers are usually listed. The install itself fails if a script such as `prepare` runs one of them. "
    "package-lock.json tells whether another package brings the tool in after all.",
    Example(
        "Dockerfile", _DOCKERFILE % " --omit=dev", _DOCKERFILE % "", {"package.json": _PACKAGE, "tsconfig.json": "{}\n"}
    ),
    check,
)
