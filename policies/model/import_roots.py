"""Where in the repository a Python import finds its module."""

import posixpath
import sys
from collections.abc import Iterable

from policies.model.files import parents

_SOURCE_FOLDERS = ("", "src", "lib")


class ImportRoots:
    """`sys.path` is set outside the code, so the roots are worked out from the layout."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._files = {path for path in paths if path.endswith(".py")}
        self._holders: dict[str, set[str]] = {}  # a module's own name, to the folders that hold one of that name
        for path in self._files:
            stem = path.removesuffix(".py")
            while stem:
                stem, _, name = stem.rpartition("/")
                self._holders.setdefault(name, set()).add(stem)

    def file(self, root: str, dotted_name: str) -> str | None:
        stem = posixpath.join(root, dotted_name.replace(".", "/"))
        candidates = (posixpath.join(stem, "__init__.py"), stem + ".py")
        return next((path for path in candidates if path in self._files), None)

    def root(self, dotted_name: str, near_folder: str) -> str | None:
        """The folder from which `dotted_name` is imported."""
        top = dotted_name.partition(".")[0]
        holders = self._holders.get(top, ())
        if top in sys.stdlib_module_names:
            return None
        for above in parents(posixpath.join(near_folder, "_")):
            for source in _SOURCE_FOLDERS:
                root = posixpath.join(above, source).rstrip("/")
                if root in holders and (self.file(root, top) or self.file(root, dotted_name)):
                    return root
        return None
