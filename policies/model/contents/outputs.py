"""What compilers, bundlers and package managers leave behind."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any

from policies.model.arguments import Arguments
from policies.model.base_system import WATCHED
from policies.model.contents.changes import Filled, Made
from policies.model.contents.paths import below, inside, top
from policies.model.contents.programs import GIVEN_BY, PYTHON_MANAGERS
from policies.model.contents.session import Session
from policies.model.contents.state import Install, Piece
from policies.model.contents.tree import Change, Entry, Tree
from policies.model.files import FileIndex
from policies.model.source import UNKNOWN

_BUNDLERS = (
    "vite next nuxt nuxi webpack esbuild tsup rollup parcel swc babel ng react-scripts turbo nx lerna astro remix ncc "
    "tailwindcss postcss sass svelte-kit tsc-alias copyfiles cpx vue-tsc vue-cli-service"
)
_CHECKERS = "eslint prettier jest vitest rimraf husky pytest ruff mypy compileall"
_GO_VALUED = "-o -C -ldflags -gcflags -asmflags -tags -mod -modfile -p -installsuffix -buildmode -pkgdir -pgo"
# What only a system package, or the repository, brings.
_NOT_FROM_A_REGISTRY = {*GIVEN_BY, "sh", "bash", "curl", "wget", "git", "sudo", "gosu", "su-exec"} - {"pip", "pip3"}
_MOVES_OUTPUT = (
    r"(?i)outDir|distDir|BUILD_PATH|standalone|svelte|remix|react-router|nitro|tanstack|laravel|vike|qwik|--config| -c "
    r"|(from |require\()\W+\.\.?/|\bdir\b|@(?!vitejs|tailwindcss)[\w-]+/|\boutput\b|\broot\b"
)
OUTPUTS = {"vite": "dist", "react-scripts": "build", "next": ".next", "nest": "dist"}
_SOURCES = ("ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs")


def made_by(session: Session, tree: Tree, program: str, words: Sequence[str]) -> list[Change] | None:
    """None for a tool that is not known. The folders that an install fills are added by `installed`."""
    here, verbs = session.absolute("."), [word for word in words if not word.startswith("-")][:2]
    match program, verbs:
        case "go", ["build", *_]:
            return [_go_binary(session, tree)]
        case "go", ["mod" | "get" | "install" | "env" | "version" | "vet" | "test", *_] if "-c" not in words:
            return [Filled(here, lambda path: not re.search(r"/vendor(/|$)|/go\.\w+$", path))]
        case ("tsc", _) | ("nest", ["build"]):
            return [_compiled(session, tree, words)]
        case "npm" | "yarn" | "pnpm", _:
            return [*_node_manager(session, tree, verbs), Filled(session.user_base, lambda path: "/bin/" in path)]
        case "vite" | "react-scripts" | "next", ["build"]:
            return _bundled(session, tree)
        case "corepack", _:
            return [Filled("/usr", lambda path: not re.search(r"/(yarn|pnp)\w*$", path))]
        case "prisma", _:
            return [Filled(here, lambda path: not re.search(r"/(node_modules|generated)(/|$)", path))]
        case "pip" | "uv" | "poetry" | "pipenv" | "pipx" | "venv" | "virtualenv", _:
            if {"wheel", "download", "export", "build", "compile", "init", "new"}.intersection(verbs):
                return [Filled("/", _is_not_built)]
            own = [Filled(session.data_home)] * (program != "pip")
            made = "lock|egg-info" if program in PYTHON_MANAGERS else "egg-info"
            return [*own, Filled(here, lambda path: not re.search(rf"\.({made})(/|$)", path))]
        case "python", [script, "collectstatic" | "compilemessages" | "check" | "migrate"] if "manage.py" in script:
            return [Filled("/", _is_not_built)]
        case ("alembic", ["upgrade", *_]) | ("flask", ["db", "upgrade"]):
            return [Filled("/", _is_not_built)]
    if program in _BUNDLERS.split():
        return [Filled("/", _is_not_built)]
    return [] if program in _CHECKERS.split() else None


def installed(session: Session, piece: Piece) -> Iterator[Change]:
    install = piece.install
    if install.kind == "system":
        return

    def spares(path: str) -> bool:
        name = posixpath.basename(path)
        if name in PYTHON_MANAGERS and install.kind != "tool":
            return not _may_bring(session.files, install, name)
        is_foreign = name in _NOT_FROM_A_REGISTRY or (name in WATCHED and install.language == "native")
        return (is_foreign and not name.startswith("python") and name not in install.names) or name.endswith(".sh")

    is_plain = piece.role == "programs" and UNKNOWN not in piece.path
    yield Filled(piece.path, spares) if is_plain else Filled(piece.path, lambda path: "/bin/" in path and spares(path))
    if install.kind == "venv" and is_plain:
        yield Filled(top(piece.path), lambda path: "/bin/" in path)


def _may_bring(files: FileIndex, install: Install, manager: str) -> bool:
    """pip may put any program on `PATH`, but hardly any package depends on a package manager."""
    beside = ("pyproject.toml", "Pipfile", "setup.py", "setup.cfg", "uv.lock", "poetry.lock")
    paths = (one for path in install.lists for one in (path, *(posixpath.join(path, name) for name in beside)))
    said = [*install.names, *(found.data.decode(errors="replace") for found in map(files.checked_out, paths) if found)]
    asks = rf"""(?mi)(^|["'])({manager}\b(?![-.]core| run)|prefect|crewai|hatch\b|tox-|langflow)|^-[-\w]*[re]"""
    return UNKNOWN in install.lists or any(re.search(asks, text) for text in said)


def json_at(session: Session, path: str) -> dict[str, Any] | None:
    """A file of settings, in which comments and trailing commas are allowed."""
    text = (session.text(path) or "").removeprefix("\ufeff")
    for unwanted in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[}\]])"):
        text = re.sub(rf'("(?:\\.|[^"\\])*")|{unwanted}', r"\1", text, flags=re.S)
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return settings if isinstance(settings, dict) else None


def section(settings: dict[str, Any] | None, name: str) -> dict[str, Any]:
    found = (settings or {}).get(name)
    return found if isinstance(found, dict) else {}


def _is_not_built(path: str) -> bool:
    return bool(re.search(r"\.(py|sh|ini)$|^(/usr(/local)?)?/s?bin/|venv/bin/", path))


def _node_manager(session: Session, tree: Tree, verbs: list[str]) -> list[Change]:
    package = json_at(session, "package.json")
    is_global = {"-g", "--global"}.intersection(session.command.args)
    if is_global or verbs[:1] in (["config"], ["cache"], ["set"], ["store"], ["global"]):
        return []
    is_install = verbs[:1] in ([], ["ci"], ["install"], ["i"], ["add"], ["prune"], ["rebuild"], ["fetch"])
    has_hooks = any(
        not re.fullmatch(r"(npx )?(husky|prisma generate|patch-package)[^&;]*", str(script))
        for name, script in section(package, "scripts").items()
        if re.fullmatch(r"(pre|post)?(install|prepare)|prepublish", name)
    )
    has_members = (package or {}).get("workspaces") or tree.find(session.absolute("pnpm-workspace.yaml")).is_present
    if not is_install or package is None or has_hooks or has_members:
        return [Filled("/", _is_not_built)]
    return [Filled(session.absolute("."), lambda path: not re.search(r"/\.(yarn|pnp)|lock[^/]*$|/generated", path))]


def _bundled(session: Session, tree: Tree) -> list[Change]:
    """Each has a folder of its own, unless its settings say otherwise."""
    command, here = session.command, session.absolute(".").rstrip("/")
    configs = [f"{command.program}.config.{kind}" for kind in ("js", "ts", "mjs", "mts", "cjs")]
    texts = [session.text(name) for name in (*configs, ".env", ".env.production")]
    said = " ".join((*command.args, *command.env.values, *filter(None, texts)))
    is_hidden = None in texts or any(tree.find(session.absolute(name)).state == "unknown" for name in configs)
    if is_hidden or re.search(_MOVES_OUTPUT, said):
        return [Filled("/", _is_not_built)]

    def is_not_made(path: str) -> bool:
        is_own = inside(path, f"{here}/{OUTPUTS[command.program]}") is not None and "/.next/standalone" not in path
        is_output = re.search(r"/(build|dist|out|\.next)(/|$)", path.removeprefix(here)) and "node_modules" not in path
        return _is_not_built(path) or bool(is_output and not is_own)

    return [Filled("/", is_not_made)]


def _compiled(session: Session, tree: Tree, words: Sequence[str]) -> Change:
    """TypeScript makes one file in `outDir` for each source."""
    given, is_nest = Arguments(words, "-p --project --outDir --rootDir --path"), session.command.program == "nest"
    path = given.value("-p", "--project", "--path") or "tsconfig.json"
    path = path if path.endswith(".json") else posixpath.join(path, "tsconfig.json")
    settings, folder = json_at(session, path), posixpath.dirname(path)
    options = section(settings, "compilerOptions")
    out, root = (options.get(name) for name in ("outDir", "rootDir"))
    is_unusual = given.operands[is_nest:] or given.has("--outDir", "--rootDir", "--outFile") or "outFile" in options
    if is_nest and not is_unusual:
        is_bundled = re.search("webpack|swc", f"{json_at(session, 'nest-cli.json')}{words}")
        is_unusual = bool(is_bundled or section(json_at(session, "tsconfig.build.json"), "compilerOptions"))
    if not settings or is_unusual or "references" in settings or not isinstance(out, str) or "$" in out:
        return Filled("/", _is_not_built)
    output = session.absolute(posixpath.join(folder, out))

    def has_no_source(made: str) -> bool:
        stem, _, ending = (below(made, output) or "").rpartition(".")
        if ending not in ("js", "mjs", "cjs"):
            return False
        if isinstance(root, str):
            sources = (session.absolute(posixpath.join(folder, root, f"{stem}.{kind}")) for kind in _SOURCES)
            return all(tree.find(source).is_absent for source in sources)
        named = (one for kind in _SOURCES for one in session.files.named(f"{posixpath.basename(stem)}.{kind}"))
        return not any(f"/{one}".rpartition(".")[0].endswith("/" + stem) for one in named)

    return Filled(output, has_no_source, session.command.at)


def _go_binary(session: Session, tree: Tree) -> Change:
    words, output, packages = iter(session.command.args[1:]), "", []
    for word in words:
        flag, equals, value = ("-" + word.lstrip("-")).partition("=")
        if not word.startswith("-"):
            packages.append(word)
        elif flag in _GO_VALUED.split():
            value = value if equals else next(words, "")
            output = value if flag == "-o" else output
    if "-C" in session.command.args or (not output and UNKNOWN in "".join(packages)):
        return Filled("/")
    path = session.absolute(output or ".")
    if not output or output.endswith("/") or tree.find(path).kind == "folder":
        first = session.absolute(packages[0] if packages else ".")
        if "..." in first or len(packages) > 1 or not (module := tree.find(first + "/go.mod")).is_absent:
            listing = session.files.checked_out(module.source) if "..." not in first and len(packages) < 2 else None
            if not (named := listing and re.search(rb"(?m)^module\s+\"?([^\s\"]+)", listing.data)):
                return Filled(path, _is_not_built)
            first = re.sub(r"/v\d+$", "", named[1].decode(errors="replace"))
        path = posixpath.join(path, posixpath.basename(first).removesuffix(".go"))
    user = session.account.name
    binary = Entry("present", "file", owner=user, group=user, mode=0o755, at=session.command.at)
    return Filled(path) if UNKNOWN in path else Made(path, binary)
