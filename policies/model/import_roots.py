"""Where in the repository a Python import finds its module."""

import sys
from collections.abc import Callable, Collection, Iterable

from policies.model.files import parents

_SOURCE_FOLDERS = ("", "src", "lib")
# What other supported versions of Python have and the gate's own may lack, and what every installation has.
_OTHER_STDLIB = (
    "__main__ aifc annotationlib asynchat asyncore audioop binhex cgi cgitb chunk compression crypt distutils "
    "dummy_threading formatter imghdr imp lib2to3 mailcap msilib nis nntplib ossaudiodev parser pipes profiling smtpd "
    "sndhdr spwd sre_compile sre_constants sre_parse sunau symbol telnetlib uu xdrlib"
)
STDLIB = sys.stdlib_module_names | set(_OTHER_STDLIB.split())


class ImportRoots:
    """`sys.path` is set outside the code, so the roots are worked out from the layout."""

    def __init__(
        self,
        paths: Iterable[str],
        projects: Collection[str] = (),
        is_package_name: Callable[[str], bool] = lambda name: False,
    ) -> None:
        """`projects` are the folders that declare packages. `is_package_name` knows other people's import names."""
        self._files = {path for path in paths if path.endswith(".py")}
        self._project_roots = {inside(folder, source) for folder in ("", *projects) for source in _SOURCE_FOLDERS}
        self._is_package_name = is_package_name
        self._found: dict[tuple[str, str], tuple[list[str], bool]] = {}
        self._holders: dict[str, set[str]] = {}  # a module's own name, to the folders that hold one of that name
        self._members: dict[str, set[str]] = {}  # the other way round
        for path in self._files:
            stem = path.removesuffix(".py")
            while stem:
                stem, _, name = stem.rpartition("/")
                self._holders.setdefault(name, set()).add(stem)
                self._members.setdefault(stem, set()).add(name)

    def file(self, root: str, dotted_name: str) -> str | None:
        stem = inside(root, dotted_name.replace(".", "/"))
        if (package := inside(stem, "__init__.py")) in self._files:
            return package
        return stem + ".py" if dotted_name and stem + ".py" in self._files else None

    def members(self, folder: str) -> Collection[str]:
        """The modules and packages in a folder."""
        return self._members.get(folder, ())

    def holders(self, name: str) -> Collection[str]:
        """The folders, anywhere, that hold a module or package of this name."""
        return self._holders.get(name, ())

    def find(self, dotted_name: str, near_folder: str) -> tuple[list[str], bool]:
        """The folders that `dotted_name` may be imported from, the likeliest first, and whether that one is certain."""
        top = dotted_name.partition(".")[0]
        if top not in self._holders or top in sys.stdlib_module_names:
            return [], False
        if (dotted_name, near_folder) not in self._found:
            self._found[dotted_name, near_folder] = self._search(dotted_name, top, near_folder)
        return self._found[dotted_name, near_folder]

    def _search(self, dotted_name: str, top: str, near_folder: str) -> tuple[list[str], bool]:
        holders = self._holders[top]
        above = (inside(folder, source) for folder in parents(near_folder + "/_") for source in _SOURCE_FOLDERS)
        near = list(dict.fromkeys(root for root in above if root in holders))
        if "." in dotted_name:  # `storages.py` holds no `storages.backends`
            near = [root for root in near if self.members(inside(root, top))]
        if self._is_package_name(top):
            # `clients/redis.py` and the `alembic` folder of migrations do not hide the packages of those names.
            found = [root for root in near if root in self._project_roots and self.file(root, dotted_name)]
            return found, False
        # Inside a package, a sibling is found only by one who starts Python in that very folder.
        outside_packages = [root for root in near if not self.file(root, "") or root in self._project_roots]
        if found := outside_packages or near:
            found.sort(key=lambda root: (not self.file(root, dotted_name), not self.file(root, top)))
            is_namespace = not self.file(found[0], top)
            rivals = [root for root in holders if root not in found and self.file(root, dotted_name)]
            if rivals and not self.file(found[0], dotted_name) and is_namespace:
                return sorted(rivals), False
            # An installed package that the table does not know would win over either of these.
            is_deep = not outside_packages and self.file(found[0].rpartition("/")[0], "")
            is_weak = not outside_packages or (is_namespace and found[0] not in self._project_roots)
            if is_deep or (is_weak and not self.file(found[0], dotted_name)):
                return found, False
            having = [root for root in found if self.file(root, dotted_name)]
            # A package in the project's root wins over a plain folder of its name, as in `shop/shop/__init__.py`.
            packages = [root for root in found if self.file(root, top)]
            is_only = len(near) == 1 or (packages == found[:1] and found[0] in self._project_roots)
            return found, is_only or ("." in dotted_name and 1 in (len(found), len(having)))
        far = sorted(root for root in holders if not self.file(root, "") and self._is_package(root, top, dotted_name))
        return (far, far[0] in self._project_roots) if len(far) == 1 else ([], False)

    def _is_package(self, root: str, top: str, dotted_name: str) -> bool:
        return bool(self.file(inside(root, top), "") or ("." in dotted_name and self.file(root, dotted_name)))


def inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name
