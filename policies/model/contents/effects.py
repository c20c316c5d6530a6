"""What a command does to the files around it. A program that is not listed may make any file."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from policies.model.accounts import Accounts
from policies.model.arguments import Arguments
from policies.model.contents import outputs
from policies.model.contents.changes import Altered, Copied, Filled, Made, Removed, changed_mode
from policies.model.contents.origins import BIN_FOLDERS, Installed, matched
from policies.model.contents.session import Session
from policies.model.contents.tree import Change, Entry, Tree
from policies.model.image import Copy
from policies.model.source import UNKNOWN
from policies.model.system_packages import SYSTEM_MANAGERS, package_request

_INERT = (
    "echo printf cat ls test [ [[ true sleep date pwd id whoami which uname grep egrep head tail cut tr sort uniq wc "
    "dirname basename readlink realpath env printenv du df stat file ldd sha256sum sha512sum md5sum nproc arch seq "
    "groupadd addgroup groupmod passwd chpasswd update-ca-certificates locale-gen ldconfig setcap strip upx rmdir "
    "envsubst jq nc pg_isready hostname getent kill sync tree lsb_release dpkg-reconfigure apt-mark apt-key"
)
_EDITORS = ("sed", "dos2unix", "fromdos", "perl", "patch", "awk", "vi", "vim", "ex")


def effects(session: Session, tree: Tree, program: str, words: Sequence[str]) -> Iterator[Change]:
    """`program` and `words` are the command as `as_tool` gives it."""
    for file in session.command.writes:
        yield from _written(session, tree, [file.text])
    if program in _EFFECTS:
        yield from _EFFECTS[program](session, tree)
    elif program in _EDITORS:
        yield from (Altered(path, session.command.at, edits=True) for path in _paths(session, tree, words))
        yield from map(Filled, _paths(session, tree, words[-1:]) if "-n" in words or program == "patch" else ())
    elif (known := outputs.made_by(session, tree, program, words)) is not None:
        yield from known
    elif program not in _INERT.split() and words not in (("--version",), ("-v",), ("-V",), ("version",)):
        yield Filled("/")
        yield from _anything_to(session, _paths(session, tree, words))


def unseen_script(session: Session) -> Iterator[Change]:
    yield Filled("/")
    yield from _anything_to(session, ["/"])


def _anything_to(session: Session, paths: Iterable[str]) -> Iterator[Change]:
    return (Altered(path, session.command.at, True, UNKNOWN, UNKNOWN, edits=True) for path in paths)


def _paths(session: Session, tree: Tree, words: Iterable[str]) -> list[str]:
    """These programs all follow a link."""
    paths = (session.absolute(word) for word in words if word and not word.startswith("-"))
    return [tree.trace(path).target or path for path in paths]


def _new(session: Session, mode: int | None = 0o644) -> Entry:
    user = session.account.name
    return Entry("present", "file", owner=user, group=user, mode=mode, at=session.command.at)


def _make(path: str, entry: Entry) -> Change:
    return Filled(re.sub(r"[*?{].*", UNKNOWN, path)) if re.search(rf"[*?{{{UNKNOWN}]", path) else Made(path, entry)


def _written(session: Session, tree: Tree, names: Iterable[str]) -> Iterator[Change]:
    return (_make(path, _new(session)) for path in _paths(session, tree, names) if not path.startswith("/dev/"))


def _touch(session: Session, tree: Tree) -> Iterator[Change]:
    return _written(session, tree, session.command.args)


def _mkdir(session: Session, tree: Tree) -> Iterator[Change]:
    given = Arguments(session.command.args, "-m --mode -o --owner -g --group")
    entry = _new(session, 0o755)._replace(kind="folder")
    entry = entry._replace(mode=changed_mode(entry, given.value("-m", "--mode") or "755"))
    for path in map(session.absolute, given.operands):
        yield _make(path, entry)
        if session.command.program == "install":
            owner = f"{given.value('-o', '--owner') or entry.owner}:{given.value('-g', '--group')}"
            yield Altered(path, session.command.at, mode=given.value("-m", "--mode"), owner=owner)


def _access(session: Session, tree: Tree) -> Iterator[Change]:
    command = session.command
    is_flag = r"--.*|-[RfvchHLP]+"
    setting, *names = [word for word in command.args if not re.fullmatch(is_flag, word)] or [UNKNOWN]
    if setting == UNKNOWN or any(word.startswith("--reference") for word in command.args):
        setting, names = UNKNOWN, [setting, *names]
    is_recursive = any(re.fullmatch(r"--recursive|-\w*R\w*", word) for word in command.args)
    for path in _paths(session, tree, names):
        change = Altered(path, command.at, is_recursive, is_sure=not command.conditional)
        if command.program == "chmod":
            yield change._replace(mode=setting)
        else:
            yield change._replace(owner=":" + setting if command.program == "chgrp" else setting.replace(".", ":"))


def _find(session: Session, tree: Tree) -> Iterator[Change]:
    args = session.command.args
    runs = {args[index + 1] for index, word in enumerate(args[:-1]) if word in ("-exec", "-execdir")}
    if runs - {"rm", "strip", "chmod", "chown", "chgrp", *_EDITORS}:
        yield from unseen_script(session)
    elif runs - {"rm", "strip"}:
        starts = args[: next(index for index, word in enumerate(args) if word.startswith("-"))]
        yield from _anything_to(session, _paths(session, tree, starts or ["."]))


def _remove(session: Session, tree: Tree) -> Iterator[Change]:
    for path in map(session.absolute, Arguments(session.command.args).operands):
        if UNKNOWN not in path and not session.command.conditional:
            yield Removed(path, session.command.at)


def _transfer(session: Session, tree: Tree) -> Iterator[Change]:
    """`cp`, `mv`, `ln` and `install`."""
    command, program = session.command, session.command.program
    given = Arguments(command.args, "-t --target-directory -m --mode -o --owner -g --group")
    if program == "install" and given.has("-d", "--directory"):
        yield from _mkdir(session, tree)
        return
    names = [*given.operands, *given.values("-t", "--target-directory")]
    *sources, written = names if len(names) > 1 else [*names, "."]
    destination, is_link = session.absolute(written), program == "ln" and given.has("-s", "--symbolic")
    there = tree.find(destination)
    is_into = there.kind == "folder" or written.endswith("/") or len(sources) > 1 or given.has("-t")
    is_into &= not given.has("-T", "--no-target-directory")
    keeps = program in ("mv", "ln") or given.has("-a", "-p", "--archive", "--preserve")
    owner = None if keeps else given.value("-o", "--owner") or session.account.name
    mode = given.value("-m", "--mode") or "755" if program == "install" else ""
    for name in sources:
        landing = posixpath.normpath(posixpath.join(destination, posixpath.basename(name.rstrip("/")) * is_into))
        is_beside = is_link and not name.startswith((UNKNOWN, "~")) and not given.has("-r", "--relative")
        source = session.absolute(posixpath.join(posixpath.dirname(landing), name) if is_beside else name)
        if UNKNOWN in source + landing or "{" in name or given.has("--parents"):
            yield Filled(destination if given.has("--parents") or "{" in name else landing)
        elif set(name) & set("*?["):
            yield from matched(tree.trace, source, Copy(command.at, (), destination + "/" * is_into, mode=mode), owner)
        elif is_link:
            yield Made(landing, _new(session, None)._replace(kind="link", target=source))
        else:
            yield from [Filled(destination)] if there.state == "unknown" and not is_into else []
            origin = tree.trace if program == "mv" else tree.find
            yield Copied(origin, source, landing, landing, command.at, owner, mode)
            if program == "mv" and not command.conditional and source != landing:
                yield Removed(source, command.at)


def _download(session: Session, tree: Tree) -> Iterator[Change]:
    is_curl = session.command.program == "curl"
    given = Arguments(session.command.args, "-o --output --output-dir" if is_curl else "-O --output-document -P")
    if named := given.values("-o", "--output") if is_curl else given.values("-O", "--output-document"):
        yield from _written(session, tree, named)
    if given.has("--output-dir", "-O", "--remote-name") if is_curl else not named:
        yield Filled(session.absolute(given.value("-P", "--directory-prefix", "--output-dir") or "."))


def _add_account(session: Session, tree: Tree) -> Iterator[Change]:
    command, base = session.command, session.contents.base
    for added in Accounts().after(command).listed:
        home, given = session.accounts.find(added.name).home, Arguments(command.args)
        by_default = command.program == "adduser" or not base or base.system.family not in ("debian", "ubuntu")
        if given.has("-m", "--create-home") or (by_default and not given.has("-H", "-M", "--no-create-home")):
            entry = Entry("present", "folder", owner=added.name, group=added.name, mode=0o755, at=command.at)
            yield Made(home, entry) if UNKNOWN not in home else Filled("/home")
            if command.program == "adduser" and UNKNOWN not in home:  # BusyBox's takes over a folder that exists
                yield Altered(home, command.at, owner=added.name, is_sure=tree.find(home).is_absent)


def _system_packages(session: Session, tree: Tree) -> Iterator[Change]:
    verb, packages, _ = package_request(session.command)
    if verb in ("install", "add", "groupinstall", "build-dep") or UNKNOWN in verb:
        is_file = any(UNKNOWN in name or name.endswith((".deb", ".apk", ".rpm")) for name in (verb, *packages))
        is_known = session.command.program in ("apt", "apt-get", "apk") and verb != "build-dep"
        listed, is_apt = packages if is_known else (*packages, "?"), session.command.program.startswith("apt")
        yield Filled("/") if is_file else Installed(listed, session.command.at, is_apt)
    elif verb in ("purge", "remove") and not session.command.conditional:
        for name in {"curl", "wget"}.intersection(packages):
            yield from (Removed(f"{folder}/{name}", session.command.at) for folder in BIN_FOLDERS)


_EFFECTS: dict[str, Callable[[Session, Tree], Iterator[Change]]] = {
    **dict.fromkeys(("cp", "mv", "ln", "install"), _transfer),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _access),
    **dict.fromkeys(("touch", "tee"), _touch),
    **dict.fromkeys(("curl", "wget"), _download),
    **dict.fromkeys(("useradd", "adduser", "usermod"), _add_account),
    **dict.fromkeys(SYSTEM_MANAGERS, _system_packages),
    "mkdir": _mkdir,
    "find": _find,
    "rm": _remove,
}
