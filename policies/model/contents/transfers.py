"""`COPY`, `cp`, `mv`, `ln`, `rm`, `chmod` and `chown`: what they do to installed packages."""

import posixpath
import re
from collections.abc import Iterator

from policies.model.arguments import Arguments
from policies.model.contents.paths import below, canonical
from policies.model.contents.session import Session
from policies.model.contents.state import Contents, Piece
from policies.model.image import Copy
from policies.model.source import UNKNOWN

_SEARCHED = r"/(s?bin|site-packages|node_modules)$"


def apply_copy(contents: Contents, copy: Copy, origin: Contents | None) -> None:
    """`origin` is None for the build's context, and for an outside image."""
    destination = canonical(copy.destination)
    if (destination == "/root" and (copy.owner or copy.mode)) or (copy.is_linked and destination.startswith("/root")):
        contents.opened.add("/root")
    for source in map(canonical, copy.sources):
        carried = contents.receive(_carried(origin.present, source, copy)) if origin else False
        _note_unseen(contents, source, copy, origin, carried)
        contents.opaque |= bool(re.search(r"(pip\.conf|\.npmrc|\.pth|sitecustomize\.py)$", source + " " + destination))


def copy_files(session: Session) -> None:
    """`cp`, `mv`, `ln`, `install` and `rsync`."""
    command, contents = session.command, session.contents
    given = Arguments(
        command.args, "-t --target-directory -m --mode -o -g --exclude" if command.program != "rsync" else ""
    )
    *sources, written = [*given.operands, *given.values("-t", "--target-directory")] or [""]
    destination = session.absolute(written)
    is_link = command.program == "ln"
    for name in sources:
        is_beside = is_link and not name.startswith((UNKNOWN, "~"))
        source = session.absolute(posixpath.join(posixpath.dirname(destination), name) if is_beside else name)
        # Whether the destination was a folder already is not known, so the files are taken to be in both places.
        targets = [destination + "/" * (is_link and bool(re.search(_SEARCHED, destination))), destination + "/"]
        for target in targets[:1] if re.search(_SEARCHED, posixpath.dirname(destination)) and is_link else targets:
            inside = posixpath.join(target, posixpath.basename(source)) if target.endswith("/") else target
            copy = Copy(command.at, (source,), target if "*" in source else inside)
            pieces = list(_carried(contents.present, source, copy))
            if is_link:
                pieces = [piece._replace(leans_on=source) for piece in pieces]
            _note_unseen(contents, source, copy, contents, contents.receive(pieces))
        if command.program == "mv" and below(destination, source) is None:
            contents.remove(source, command.at.labelled("moved away here"))


def remove_files(session: Session) -> None:
    given = Arguments(session.command.args)
    if given.has("-r", "-R", "--recursive") and not session.command.conditional:
        for path in given.operands:
            session.contents.remove(session.absolute(path), session.command.at.labelled("deleted here"))


def change_access(session: Session) -> None:
    """`chmod`, `chown`, `chgrp` and `setfacl`."""
    given = Arguments(session.command.args, "-m")
    setting, *paths = [*given.values("-m"), *given.operands] or [""]
    if session.command.program == "chmod" and not _lets_others_in(setting):
        return
    for path in map(session.absolute, paths):
        reaches_root = below("/root", path) == "" or path == UNKNOWN or (path == "/" and given.has("-R", "--recursive"))
        session.contents.opened.add("/root" if reaches_root else path)


def _lets_others_in(mode: str) -> bool:
    if mode.isdecimal():
        return bool(set(mode[-2:]) & set("1357"))
    return UNKNOWN in mode or bool(re.search(r"(^|,)(u*[goa][ugoa]*)?[+=][rwst]*[xXug]", mode))


def _carried(pieces: list[Piece], source: str, copy: Copy) -> Iterator[Piece]:
    """The pieces that a copy of `source` takes along, at their new paths."""
    above = posixpath.dirname(source)
    for piece in (one for one in pieces if UNKNOWN in one.path + source or below(one.path, above) is not None):
        moved = piece._replace(moved=copy.at)
        rest = below(piece.path, source) if not source.startswith(UNKNOWN) else ""
        if piece.path.startswith(UNKNOWN):  # it may lie under any source
            yield moved
        elif rest is not None:
            matched = piece.path.removesuffix(rest).rstrip("/")
            landing = copy.landing(matched, is_folder=True) if not source.startswith(UNKNOWN) else UNKNOWN
            yield moved._replace(path=canonical(posixpath.join(landing, rest)))
            if "*" in posixpath.basename(source):  # `cp` keeps the names that a wildcard matches
                yield moved._replace(path=canonical(posixpath.join(landing, posixpath.basename(matched), rest)))
        elif below(piece.path, above) == "":
            folder, name = posixpath.split(copy.landing(source, is_folder=False))
            if piece.role == "programs" and name == posixpath.basename(source):
                yield moved._replace(path=canonical(folder), only=name.replace(UNKNOWN, "*"))
            elif piece.role != "programs":  # some of the packages, and no way to tell whether they are enough
                yield moved._replace(path=canonical(folder))
                yield moved._replace(path=canonical(copy.destination))


def _note_unseen(contents: Contents, source: str, copy: Copy, origin: Contents | None, carried: bool) -> None:
    """Programs and packages also arrive in ways that are not followed: compiled, downloaded or vendored."""
    as_file, as_folder = (canonical(copy.landing(source, is_folder)) for is_folder in (False, True))
    is_searched = bool(re.search(_SEARCHED, as_folder))
    is_folder = re.search(rf"(^|/)(\.|s?bin|out\w*|dist|build|release|[^/]*[*{UNKNOWN}][^/]*)?$", source)
    is_followed = origin and source.endswith("/site-packages")
    if is_searched and as_folder.endswith("bin") and not is_folder:
        contents.unseen += [] if carried else [posixpath.join(as_folder, posixpath.basename(source))]
    elif copy.image or (origin and origin.opaque) or (is_searched and not carried and not is_followed):
        contents.unseen += [as_file, as_folder]
    elif not carried and re.search(_SEARCHED, posixpath.dirname(as_file)):
        contents.unseen.append(as_file)
    for path in list(origin.unseen) if origin else ():
        if (rest := below(path, source)) is not None:
            contents.unseen.append(canonical(posixpath.join(as_folder, rest)))
        elif below(source, path) is not None:
            contents.unseen.append(as_file if is_searched and not is_folder else as_folder)
    contents.unseen = list(dict.fromkeys(contents.unseen))
