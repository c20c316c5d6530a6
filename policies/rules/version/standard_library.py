from collections.abc import Iterator
from functools import cache

from policies.model.code import Import
from policies.model.files import is_inside
from policies.model.repository import Model
from policies.model.service import Service
from policies.model.version import VersionMention
from policies.rule import Example, Finding, Rule
from policies.rules.version._drift import Pins, told
from policies.rules.version.unsupported import violations

# By minor version of Python 3. From 3.11 on, the tests hold both tables against typeshed.
ADDED = {
    9: "graphlib zoneinfo asyncio.to_thread functools.cache typing.Annotated",
    10: "contextlib.aclosing dataclasses.KW_ONLY itertools.pairwise types.NoneType types.UnionType typing.Concatenate "
    "typing.ParamSpec typing.TypeAlias typing.TypeGuard",
    11: "tomllib asyncio.Runner asyncio.TaskGroup asyncio.timeout contextlib.chdir datetime.UTC enum.StrEnum "
    "hashlib.file_digest http.HTTPMethod typing.LiteralString typing.Never typing.NotRequired typing.Required "
    "typing.Self typing.TypeVarTuple typing.Unpack typing.assert_never typing.dataclass_transform",
    12: "collections.abc.Buffer itertools.batched typing.TypeAliasType typing.override",
    13: "copy.replace typing.ReadOnly typing.TypeIs warnings.deprecated",
    14: "annotationlib compression concurrent.interpreters string.templatelib uuid.uuid6 uuid.uuid7 uuid.uuid8",
}
REMOVED = {
    12: "asynchat asyncore imp smtpd",
    13: "aifc audioop cgi cgitb crypt imghdr nntplib pipes sndhdr telnetlib uu xdrlib",
}


def check(model: Model) -> Iterator[Finding]:
    service, pins = Service(model), Pins(model)
    outside = {mention for choice, _ in violations(model, pins) for mention in choice}
    absent_from = cache(lambda line: list(_absent(model, line)))
    for image in model.versions:
        if not (image.tool == "python" and image.use == "deployed" and image.dockerfile and image.is_exact):
            continue
        # An image that contradicts its pin or its project's range is reported as that.
        if image in outside or not pins.admit(image, image.line):
            continue
        lacks = [
            (name, change, found.at)
            for name, change, path, found in absent_from(image.line)
            if service.loads(image.dockerfile, path) and not _may_be_supplied(model, found, name)
        ]
        if lacks and not _has_another_python(model, image):
            name, change, at = lacks[0]
            yield Finding(
                f"`{name}` {change}, but {told([image])}, so the import fails at start",
                f"Do without `{name}`, or use a version of Python that has it.",
                image.plain_subject,
                (at, *image.sides, *(at.labelled(f"also imports `{name}`") for name, _, at in lacks[1:])),
            )


def _absent(model: Model, line: str) -> Iterator[tuple[str, str, str, Import]]:
    """The imports of what this line of Python lacks: the name, how it changed, the importing file, and the import."""
    minor = int(line.partition(".")[2])
    absent = {name: f"is new in Python 3.{n}" for n, names in ADDED.items() if n > minor for name in names.split()}
    absent |= {
        name: f"is gone from Python 3.{n}" for n, names in REMOVED.items() if n <= minor for name in names.split()
    }
    for module in model.code.modules.values():
        for found in (found for found in module.imports if found.when == "always" and found.is_outside):
            name = next((name for name in (found.parts[0], found.module, *found.targets) if name in absent), None)
            if name:
                yield name, absent[name], module.path, found


def _may_be_supplied(model: Model, found: Import, name: str) -> bool:
    """A whole module may come from a backport, such as `legacy-cgi`, or be the repository's own."""
    if "." in name:
        return False
    lists = [each for each in model.packages if each.kind == "image" or is_inside(found.at.path, each.folder)]
    names = (package.name for each in lists for package in (*each.declared, *each.locked))
    return bool(model.code.roots.holders(name)) or any(
        name in package.removeprefix("py").split("-") for package in names
    )


def _has_another_python(model: Model, image: VersionMention) -> bool:
    """uv takes the version of `.python-version`, whatever the base image holds."""
    commands = (command for each in model.dockerfiles if each.path == image.dockerfile for command in each.commands)
    others = (
        one for one in model.versions if one.use == "local" and (one.tool, one.folder) == ("python", image.folder)
    )
    differs = any(one.line != image.line for one in others)
    return any(
        command.program in ("conda", "mamba", "micromamba", "pyenv")
        or (command.program == "uv" and (differs or bool({"python", "--python", "-p"} & {*command.args})))
        for command in commands
    )


RULE = Rule(
    "version/standard-library",
    "error",
    "An image's Python lacks what its code imports from the standard library",
    "`datetime.UTC` came with Python 3.11, and `cgi` went with 3.13. Code that was written on another version passes "
    "its tests there, and dies with ImportError in the image. The rule knows the commonly used names, and judges the "
    "imports that surely run as the image starts.",
    Example(
        "main.py",
        "from datetime import UTC\n",
        "from datetime import timezone\n",
        {"Dockerfile": 'FROM python:3.10-slim\nCOPY . .\nCMD ["python", "main.py"]\n'},
    ),
    check,
)
