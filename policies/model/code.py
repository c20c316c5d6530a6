"""The application's Python modules."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from policies.model.import_roots import ImportRoots
from policies.model.source import Location, Value

# When a statement runs. Where several hold, the last one is given.
When = Literal[
    "always",  # as the module is imported
    "function",  # whenever its function is called
    "main",  # under `if __name__ == "__main__"`
    "condition",  # under an `if`, a loop or a `match`
    "optional",  # its ImportError is caught, or only some platform or version of Python reaches it
    "typing",  # under `if TYPE_CHECKING`: never
]


class ImportedName(NamedTuple):
    name: str  # `*` for all
    bound: str  # what the importing module calls it
    at: Location
    path: str | None = None  # the repository's file, when the name is a submodule


class Import(NamedTuple):
    """`from a.b import ...`; or, with no `names`, `import a.b [as c]` and a text that a framework imports."""

    module: str  # as written, with the dots of a relative import
    at: Location
    when: When = "always"
    names: tuple[ImportedName, ...] = ()
    alias: str | None = None
    path: str | None = None  # the repository's file that `module` names
    paths: tuple[str, ...] = ()  # every file of the repository that it runs: packages on the way, `path`, submodules
    root: str | None = None  # the folder that `parts` starts from, when the module is the repository's own
    certain: bool = False  # no other folder could be the root

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(filter(None, self.module.split(".")))

    @property
    def is_outside(self) -> bool:
        return self.root is None and not self.module.startswith(".")

    @property
    def targets(self) -> list[str]:
        """The dotted names that it asks for: `from google.cloud import storage` needs more than `google.cloud`."""
        return [f"{self.module}.{each.name}" for each in self.names if each.name != "*"] or [self.module]


class Use(NamedTuple):
    """`store.insert`, where an import has bound `store` to a module of the repository."""

    root: str
    parts: tuple[str, ...]  # from the root
    at: Location
    assigns: bool = False


class Call(NamedTuple):
    """A statement that is a call, or that assigns or returns one."""

    name: str  # as written: `insert`, `store.insert`, or `.insert` on what is no name
    at: Location
    result: Literal["ignored", "returned", "kept"]
    success: Location | None = None  # in a handler: where it goes on to answer success


class Swallow(NamedTuple):
    """An `except` or a `suppress` that lets its function go on as if nothing had failed."""

    at: Location
    error: str  # the database error that it names; empty when it catches everything
    write: Location | None  # the first call under it that writes to a database
    calls: tuple[Value, ...]  # the names of all that is called under it
    success: Location  # where the function then returns
    told: bool = False  # it returns something else than it does on success
    is_conflict: bool = False  # the error is a broken constraint


class Function(NamedTuple):
    name: str
    lines: range
    handles_requests: bool = False
    writes: bool = False  # to a database, in its own body
    calls: tuple[Call, ...] = ()
    swallows: tuple[Swallow, ...] = ()
    is_method: bool = False
    is_used_here: bool = True  # its own module may call it, or hands it to a decorator
    is_task: bool = False  # a worker runs it, as Celery and Dramatiq do


class Module(NamedTuple):
    path: str
    imports: tuple[Import, ...] = ()
    names: frozenset[str] = frozenset()  # all that it may bind at its top level, but for star imports
    dynamic: bool = False  # it makes further names as it runs
    uses: tuple[Use, ...] = ()
    unbound: tuple[Value, ...] = ()  # names that it calls, and that only a star import could have bound
    injected: frozenset[str] = frozenset()  # attributes that it sets on objects which may be modules
    functions: tuple[Function, ...] = ()
    is_script: bool = False  # it is written to be run by hand
    checked: bool = True  # false when it was read only because a checked module imports it
    finds_own_packages: bool = False  # it lists them in a `# /// script` block, or installs them as it runs
    main_block: range = range(0)  # the lines of `if __name__ == "__main__"`, where it has unbound names

    @property
    def handles_requests(self) -> bool:
        return any(function.handles_requests for function in self.functions)

    def functions_at(self, line: int) -> list[Function]:
        return [function for function in self.functions if line in function.lines]


class Code(NamedTuple):
    modules: Mapping[str, Module] = {}  # by path
    roots: ImportRoots = ImportRoots(())

    def resolve(self, dotted_name: str, near_folder: str) -> str | None:
        """The file of the module `a.b`, for code that lies, or is started, in `near_folder`."""
        folders, _ = self.roots.find(dotted_name, near_folder)
        return next(filter(None, (self.roots.file(folder, dotted_name) for folder in folders)), None)
