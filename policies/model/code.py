"""The application's Python modules."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from policies.model.import_roots import ImportRoots
from policies.model.source import Location

# When a statement runs. Where several hold, the last one is given.
When = Literal[
    "always",  # as the module is imported
    "condition",  # as the module is imported, under an `if`, a loop or a `match`
    "function",
    "optional",  # its ImportError is caught, or it stands in for an import that failed
    "typing",  # under `if TYPE_CHECKING`: never
]


class ImportedName(NamedTuple):
    name: str  # `*` for all
    bound: str  # what the importing module calls it
    at: Location
    path: str | None = None  # the repository's file, when the name is a submodule


class Import(NamedTuple):
    """`import a.b [as c]`, which has no `names`, or `from a.b import ...`."""

    module: str  # as written, with the dots of a relative import
    at: Location
    when: When = "always"
    names: tuple[ImportedName, ...] = ()
    alias: str | None = None
    path: str | None = None  # the repository's file that `module` names
    paths: tuple[str, ...] = ()  # every file of the repository that it runs: packages on the way, `path`, submodules


class Module(NamedTuple):
    path: str
    imports: tuple[Import, ...] = ()


class Code(NamedTuple):
    modules: Mapping[str, Module] = {}  # by path
    roots: ImportRoots = ImportRoots(())

    def resolve(self, dotted_name: str, near_folder: str) -> str | None:
        """The file of the module `a.b`, for code that lies, or is started, in `near_folder`."""
        folder = self.roots.root(dotted_name, near_folder)
        return None if folder is None else self.roots.file(folder, dotted_name)
