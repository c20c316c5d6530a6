"""What one Argo CD or Flux object deploys."""

from collections.abc import Callable
from typing import NamedTuple

from gate.render.gitops.repositories import Repositories, shown
from policies.apiserver.unknowns import is_unknown
from policies.model.files import FileIndex, join
from policies.model.kubernetes import KubeObject, Sources
from policies.model.node import Node
from policies.model.source import UNKNOWN, Text

_MOVING_REVISIONS = ("", "HEAD", "main", "master", "trunk", "refs/heads/main", "refs/heads/master")


class Unread(Exception):
    """A source that cannot be read here."""

    def __init__(self, why: str, *, is_broken: bool = False) -> None:
        super().__init__(why.replace(UNKNOWN, "…"))
        self.is_broken = is_broken  # its controller cannot read it either


class Delivery(NamedTuple):
    declared: KubeObject
    sources: Sources
    unread: tuple[Unread, ...] = ()
    made: tuple[KubeObject, ...] = ()  # what the controller adds by itself
    hidden: tuple[str, ...] = ()  # the files of a source that was not read, which are no manifests by themselves


class Surroundings(NamedTuple):
    """All that an object's fields may refer to."""

    files: FileIndex
    repositories: Repositories
    text: Callable[[str], Text | None]
    find: Callable[[str, str, str], KubeObject | None]  # by kind, namespace and name, among what is deployed with it
    namespace: str  # of an object that names none

    def path_in(self, url: str, named: Node, revision: str, folder: str = "") -> str:
        """The file or folder of this repository that `named` stands for, as seen from `folder`."""
        path = known_path(named.text, folder)
        self.repositories.note(url, path, named.at.path)
        if not self.repositories.is_this(url):
            raise Unread(f"it deploys from `{shown(url)}`, which is not known to be this repository")
        return self.existing(path, revision)

    def existing(self, path: str, revision: str) -> str:
        if not self.files.is_folder(path) and not self.files.is_file(path):
            is_broken = revision in _MOVING_REVISIONS and not self.files.may_exist(path)
            raise Unread(f"`{path}` is not in the repository", is_broken=is_broken)
        return path


def known_path(text: str, folder: str = "") -> str:
    """One that starts with `/` is seen from the root."""
    if is_unknown(text):
        raise Unread("only the deploy knows its path")
    if (path := join("" if text.startswith("/") else folder, text.lstrip("/"))) is None:
        raise Unread(f"`{text}` lies outside the repository", is_broken=True)
    return path


def known(text: str) -> str:
    return "" if is_unknown(text) else text
