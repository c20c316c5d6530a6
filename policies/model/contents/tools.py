"""Where npm, Yarn, Go, Cargo, system package managers and installer scripts put things."""

import posixpath
import re

from policies.model.arguments import Arguments
from policies.model.contents.python import add_tool
from policies.model.contents.session import Session
from policies.model.packages import normalise
from policies.model.source import UNKNOWN

_NODE_VALUED = (
    "--prefix -C --cwd --dir --registry --cache --omit --loglevel --network-timeout --filter --modules-folder"
)


def run_node_manager(session: Session) -> None:
    contents, program = session.contents, session.command.program
    given = Arguments(session.command.args, _NODE_VALUED)
    is_global = given.has("-g", "--global") or given.value("--location") == "global"
    match [part for word in given.operands for part in word.split("=", 1)]:
        case ["config", "set", "prefix", folder] | ["set", "prefix", folder]:
            contents.settings["NPM_CONFIG_PREFIX"] = session.absolute(folder)
        case ["global", "add", *packages]:
            # Yarn uses /usr/local when it can write there.
            fallback = "/usr/local" if session.account.is_root else "~/.yarn"
            _add_global(
                session,
                given.value("--prefix") or session.setting("PREFIX") or _npm_prefix(session) or fallback,
                packages,
            )
        case ["install" | "i" | "add", *packages] | ["link", *packages] if is_global or "link" in given.operands:
            usual = "/usr/local" if contents.base and "npm" in contents.base.programs else UNKNOWN
            prefix = given.value("--prefix") or _npm_prefix(session) or _nvm_prefix(session) or usual
            _add_global(session, prefix if program == "npm" else UNKNOWN, packages)
        case ["install" | "i" | "ci" | "add" | "clean-install", *_] | [] if given.operands or program == "yarn":
            folder = session.absolute(given.value("--prefix", "-C", "--cwd", "--dir") or ".")
            elsewhere = given.has("--modules-folder") or session.find(".yarnrc.yml")
            install = session.install("node", "shared")._replace(lists=(session.find("package.json") or UNKNOWN,))
            contents.add(UNKNOWN if elsewhere else posixpath.join(folder, "node_modules"), "library", install)
        case ["deploy", *_]:
            contents.opaque = True


def run_nvm(session: Session) -> None:
    if session.command.args[:1] == ("install",):
        folder = session.folder("NVM_DIR", "~/.nvm") + "/versions/node/v/bin"
        session.contents.add(folder, "programs", session.install("node", "tool", "node", "npm", "npx"))


def run_go(session: Session) -> None:
    verb, *rest = session.command.args or ("",)
    if verb == "install":
        paths = (
            re.sub(r"(/v\d+)?(@.*)?$", "", word) for word in rest if "/" in word and word[0] != "-" and "=" not in word
        )
        folder = session.folder("GOBIN", session.folder("GOPATH", "~/go").partition(":")[0] + "/bin")
        session.contents.add(folder, "programs", session.install("native", "tool", *map(posixpath.basename, paths)))
    elif verb == "env" and "-w" in rest:
        session.contents.settings.update(word.partition("=")[::2] for word in rest)
    elif verb == "build":
        session.contents.unseen += map(session.absolute, (output.text for output in session.command.options("-o")))


def run_cargo(session: Session) -> None:
    given = Arguments(
        session.command.args, "--root --path --version --git --branch --tag --rev --features --bin --target"
    )
    if given.operands[:1] == ["install"]:
        root = given.value("--root") or session.setting("CARGO_INSTALL_ROOT", "CARGO_HOME") or "~/.cargo"
        names = (name.partition("@")[0] for name in (*given.operands[1:], *given.values("--bin")))
        session.contents.add(session.absolute(root) + "/bin", "programs", session.install("native", "tool", *names))


def run_system_manager(session: Session) -> None:
    """apt, apk and dnf. Their packages are for everyone, so they matter only as another source of a program."""
    operands = Arguments(session.command.args, "-o -t --virtual -X --repository").operands
    if operands[:1] not in (["install"], ["add"]):
        return
    names = {normalise(re.sub(r"^py(thon)?3?-|=.*|(?<=corn)3$", "", package)) for package in operands[1:]}
    if any(re.match(r"py(thon)?[\d.]*(-|$)|pipx|supervisor", package) for package in operands):
        names |= {"python", "pip"}
    if names & {"nodejs", "npm"}:
        names |= {"node", "npm", "npx"}
    session.contents.add_prefix("/usr", session.install("python", "system", *names))
    session.contents.opaque |= any(UNKNOWN in package.partition("=")[0][:1] for package in operands)


def run_installer(session: Session, address: str) -> None:
    """`curl ADDRESS | sh`."""
    if "install.python-poetry.org" in address:
        home = session.folder("POETRY_HOME", session.data_home + "/pypoetry")
        programs = home + "/bin" if session.setting("POETRY_HOME") else session.absolute("~/.local/bin")
        add_tool(session, session.install("python", "tool", "poetry"), programs, home)
    elif re.search(r"astral\.sh/uv/(install|0\.([5-9]|\d\d)|[1-9])", address):
        folder = session.setting("UV_INSTALL_DIR", "UV_UNMANAGED_INSTALL", "XDG_BIN_HOME") or "~/.local/bin"
        session.contents.add(session.absolute(folder), "programs", session.install("native", "tool", "uv", "uvx"))
    elif not re.search(r"nvm-sh/nvm|creationix/nvm|sh\.rustup\.rs|deb\.nodesource\.com", address):
        session.contents.opaque = True


def _npm_prefix(session: Session) -> str:
    return session.setting("NPM_CONFIG_PREFIX", "npm_config_prefix")


def _nvm_prefix(session: Session) -> str:
    folders = (piece.path for piece in session.contents.present if piece.path.endswith("/versions/node/v/bin"))
    return posixpath.dirname(next(folders, ""))


def _add_global(session: Session, prefix: str, packages: list[str]) -> None:
    names = (re.sub(r"^@[^/]+/|(?<=.)@.*", "", package) for package in packages)
    session.contents.add(session.absolute(prefix) + "/bin", "programs", session.install("node", "tool", *names))
