import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from assertions.names import nearest
from policies.model.files import FileIndex, join, parents
from policies.model.kubectl.invocation import Invocation
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.kubectl._files import is_touched, may_be_generated
from policies.rules.kubectl._uses import Problem, Use, uses

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_MANIFEST_FLAGS = ("filename", "kustomize")
_MANIFESTS = (".yaml", ".yml", ".json")
# Standard input, a flag, a URL, a git repository, a home folder, and what has yet to be filled in.
_NOT_LOCAL = r"-|.*://|git@|[\w-]+\.(?:com|org|io)/|~|.*[{}<>$%]"


def check(model: Model) -> Iterator[Finding]:
    for use in uses(model):
        if use.line.parsed and use.call.run.kind in ("job", "script"):
            for flag, path in _paths(use.line):
                if path.known and not re.match(_NOT_LOCAL, path.text):
                    yield from use.findings(_problems(model.files, use, flag, path))


def _paths(line: Invocation) -> Iterator[tuple[str, Value]]:
    if line.name == "kustomize":
        yield from (("kustomize", folder) for folder in line.args[:1])
    for flag in () if line.name == "run" else (*_MANIFEST_FLAGS, "patch-file", "from-env-file", "from-file"):
        for value in line.values(flag):
            yield flag, value._replace(text=value.text.rpartition("=")[2]) if flag == "from-file" else value
    yield from ((flag, value) for flag in ("cert", "key") for value in line.values(flag))


def _problems(files: FileIndex, use: Use, flag: str, path: Value) -> Iterator[Problem]:
    call = use.call
    caller = (*call.command.via, call.command.at)[0].path
    # A script that nothing calls is most often run from the root, or from a folder on the way to it.
    folders = parents(caller)[::-1] if call.command.place.cwd is None else []
    guesses = [found for folder in folders if (found := join(folder, path.text)) is not None]
    candidates = list(call.command.place.candidates(path.text)) or guesses
    if (found := call.command.place.find(path.text, files)) is not None:
        fault = _not_an_overlay(files, found) if flag == "kustomize" else None
        if fault and not (call.command.conditional or is_touched(call, path.text) or may_be_generated(call)):
            yield Problem(f"`{path.text}` {fault[0]}", fault[1], path.at)
        return
    if not candidates or any(_may_match(files, candidate) for candidate in candidates) or is_touched(call, path.text):
        return
    if guesses and files.named(posixpath.basename(path.text)):
        return
    near = _near(files, candidates[0])
    # Before a script or make target that is run by hand, someone may have run another, or made a key or an .env file.
    by_hand = call.run.kind == "script" and files.is_file(caller) and not caller.endswith(".md")
    doubtful = guesses or call.command.conditional or may_be_generated(call)  # the condition may be that it exists
    certain = not doubtful and (not by_hand or (near and flag in _MANIFEST_FLAGS))
    if certain or near:
        meant = near or next(iter(files.named(posixpath.basename(candidates[0]))), None)
        fix = f"Did you mean `{meant}`?" if meant else "Correct the path, or add the file."
        message = f"`{path.text}` is not in the repository, and no earlier command makes it"
        yield Problem(message, fix, path.at, severity="error" if certain else "warning")


def _may_match(files: FileIndex, path: str) -> bool:
    fixed = re.split(r"[*?\[]", path)[0]
    matches = (
        fnmatchcase(other, path) or fnmatchcase(other, f"{path}/*") for other in files.under(posixpath.dirname(fixed))
    )
    return files.may_exist(path) or (fixed != path and any(matches))


def _near(files: FileIndex, path: str) -> str | None:
    """A neighbour of the first part of `path` that is missing."""
    folder = next(above for above in parents(path) if files.is_folder(above))
    prefix = f"{folder}/" if folder else ""
    missing, slash, rest = path.removeprefix(prefix).partition("/")
    names = {other.removeprefix(prefix).partition("/")[0] for other in files.under(folder)}
    near = nearest(missing, names, 0.8)
    return f"{prefix}{near}{slash}{rest}" if near else None


def _not_an_overlay(files: FileIndex, found: str) -> tuple[str, str] | None:
    if files.is_file(found) and found.endswith(_MANIFESTS):
        return "is a file, and Kustomize takes a folder", "Name the folder, or use `-f`."
    if not any(files.may_exist(posixpath.join(found, name)) for name in _KUSTOMIZATIONS):
        return "has no kustomization.yaml", "Name an overlay's folder, or use `-f`."
    return None


RULE = Rule(
    id="kubectl/missing-file",
    severity="error",
    summary="A path given to kubectl that does not exist",
    explanation="kubectl exits 1 when a path after `-f`, `-k`, `--from-file` or the like is missing. A path is left "
    "alone if git ignores it or an earlier command names it, and is at most a warning if an artifact, another "
    "checkout or an unknown program may have made it.",
    example=Example(
        "Makefile",
        "deploy:\n\tkubectl apply -f k8s/service.yml\n",
        "deploy:\n\tkubectl apply -f k8s/service.yaml\n",
        {"k8s/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"},
    ),
    check=check,
)
