"""Whether the repository that a GitOps object names is this one."""

import os
import re

from gate.clients.git import remote_urls
from gate.readers.reading import Reading
from gate.render.names import KUSTOMIZATION_NAMES
from policies.apiserver.unknowns import is_unknown
from policies.model.files import is_inside


class Repositories:
    """The git remotes decide. With none, it is the repository whose paths are found here most."""

    def __init__(self, reading: Reading) -> None:
        self._index, self._folder_name = reading.index, os.path.basename(reading.root).lower()
        self._remotes = {name for url in remote_urls(reading.root) if (name := _full_name(url))}
        self._paths: dict[str, dict[str, bool]] = {}  # by repository, whether each path named in it is here
        self._holding_themselves: set[str] = set()

    def note(self, url: str, path: str, declared_in: str) -> None:
        """Every repository has a root, so that path shows next to nothing."""
        self._paths.setdefault(_key(url), {})
        if path:
            self._paths[_key(url)][path] = self._index.is_folder(path) or self._index.is_file(path)
            self._holding_themselves.update([_key(url)] if is_inside(declared_in, path) else ())

    def is_this(self, url: str) -> bool:
        key = _key(url)
        if key in self._remotes or key in self._holding_themselves:
            return True
        found = self._found(key)
        if self._remotes and not is_unknown(url):
            is_fork = any(_short(remote) == _short(key) for remote in self._remotes)
            return is_fork and bool(found) and self._remotes.isdisjoint(self._paths)
        if named_alike := [other for other in (key, *self._paths) if _short(other) == self._folder_name]:
            return key in named_alike
        if self._paths == {key: {}}:  # the only one that is named, and only for its root
            return any(map(self._index.is_file, ("Chart.yaml", *KUSTOMIZATION_NAMES)))
        rivals = (other for other in self._paths if other != key)
        is_best = all(
            self._score(key) > self._score(other)
            or (self._score(key) == self._score(other) and not found & self._found(other))
            for other in rivals
        )
        return bool(found) and self._score(key) >= 0 and is_best

    def _found(self, key: str) -> set[str]:
        return {path for path, is_here in self._paths.get(key, {}).items() if is_here}

    def _score(self, key: str) -> int:
        return 2 * len(self._found(key)) - len(self._paths.get(key, ()))


def shown(url: str) -> str:
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def _full_name(url: str) -> str:
    """`owner/name`. The host is left out: SSH aliases, proxies and mirrors give one repository several."""
    found = re.fullmatch(r"(?:(?!file:)[\w+]+://[^/]+/|[^/]+:(?!//))(.+?)(?:\.git)?/*", url.strip().lower())
    return "/".join([part for part in found[1].split("/") if part != "_git"][-2:]) if found else ""


def _key(url: str) -> str:
    return _full_name(url) or url


def _short(key: str) -> str:
    return key.rpartition("/")[2]
