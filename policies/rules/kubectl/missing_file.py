import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from assertions.names import nearest
from policies.model.files import MANIFEST_SUFFIXES, FileIndex, join, parents
from policies.model.kubectl.applied import files_given
from policies.model.kubectl.calls import Call
from policies.model.kubectl.invocation import Invocation
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Example, Finding, Rule, Severity
from policies.rules.kubectl._files import is_touched, may_be_generated
from policies.rules.kubectl._uses import Problem, Use, uses

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_MANIFEST_FLAGS = ("filename", "kustomize")
# Standard input, a flag, a URL, a git repository, a home folder, and what has yet to be filled in.
_NOT_LOCAL = r"-|.*://|git@|[\w-]+\.(?:com|org|io)/|~|.*[{}<>$%]"


def check(model: Model) -> Iterator[Finding]:
    for use in uses(model):
        if use.line.parsed and use.call.run.kind in ("job", "script"):
            for flag, path in _paths(use.line):
                if path.known and not re.match(_NOT_LOCAL, path.text):
                    yield from use.findings(_problems(model, use, flag, path))


def _paths(line: Invocation) -> Iterator[tuple[str, Value]]:
    if line.name == "kustomize":
        yield from (("kustomize", folder) for folder in line.args[:1])
    for flag in () if line.name == "run" else (*_MANIFEST_FLAGS, "patch-file", "from-env-file", "from-file"):
        for value in line.values(flag):
            yield flag, value._replace(text=value.text.rpartition("=")[2]) if flag == "from-file" else value
    yield from ((flag, value) for flag in ("cert", "key") for value in line.values(flag))
    if (output := line.value("output")) and (template := re.fullmatch(r"[\w-]+-file=(.+)", output.text)):
        yield "output", output._replace(text=template[1])


def _problems(model: Model, use: Use, flag: str, path: Value) -> Iterator[Problem]:
    call, files = use.call, model.files
    caller = (*call.command.via, call.command.at)[0].path
    # A script that nothing calls is most often run from the root, or from a folder on the way to it.
    folders = parents(caller)[::-1] if call.command.place.cwd is None else []
    guesses = [found for folder in folders if (found := join(folder, path.text)) is not None]
    candidates = list(call.command.place.candidates(path.text)) or guesses
    if (found := call.command.place.find(path.text, files)) is not None:
        fault = _unusable(model, use, flag, path, found)
        if fault and not (call.command.conditional or is_touched(call, path.text) or may_be_generated(call)):
            yield fault
        return
    if flag == "filename" and candidates and _shell_expands(files, path, candidates[0]):
        severity: Severity = (
            "warning" if guesses or any(c.program in ("rm", "mv") for c in call.run.commands) else "error"
        )
        message = f"the shell makes several words of `{path.text}`, and `-f` takes only the first"
        yield Problem(message, "Name the folder, or put the pattern in quotes.", path.at, severity=severity)
        return
    if not candidates or any(_may_match(files, candidate) for candidate in candidates) or is_touched(call, path.text):
        return
    if guesses and files.named(posixpath.basename(path.text)):
        return
    near = _near(files, candidates[0])
    doubtful = guesses or call.command.conditional or may_be_generated(call)  # the condition may be that it exists
    certain = not doubtful and (not _is_run_by_hand(files, call) or (near and flag in _MANIFEST_FLAGS))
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


def _shell_expands(files: FileIndex, path: Value, pattern: str) -> bool:
    """A word that is as long as it was written most likely has no quotes."""
    if "*" not in pattern or path.at.length != len(path.text):
        return False
    listed = files.under(posixpath.dirname(pattern.partition("*")[0]))
    return sum(fnmatchcase(file, pattern) and file.count("/") == pattern.count("/") for file in listed) > 1


def _unusable(model: Model, use: Use, flag: str, path: Value, found: str) -> Problem | None:
    """Why a path that exists is not what the flag takes."""
    files, name = model.files, f"`{path.text}`"
    if flag == "kustomize":
        if files.is_file(found) and found.endswith(MANIFEST_SUFFIXES):
            message = f"{name} is a file, and Kustomize takes a folder"
            return Problem(message, "Name the folder, or use `-f`.", path.at)
        if not any(files.may_exist(posixpath.join(found, file)) for file in _KUSTOMIZATIONS):
            return Problem(f"{name} has no kustomization.yaml", "Name an overlay's folder, or use `-f`.", path.at)
    if flag != "filename":
        return None
    given = files_given(files, found, use.line.is_on("recursive") is not False)
    if overlay := next((file for file in given if posixpath.basename(file) in _KUSTOMIZATIONS), None):
        message = f"`-f` reads `{overlay}` as an object, and no cluster takes a kustomization"
        return None if _may_be_flux(model, overlay) else Problem(message, "Use `-k` with its folder.", path.at)
    # kubectl minds an empty folder only when it is given nothing else. Git may ignore files that are made there.
    alone = len(use.line.values("filename")) == 1 and not use.line.open and not files.is_file(found)
    if given or not alone or any(files.may_exist(posixpath.join(found, f"_{suffix}")) for suffix in MANIFEST_SUFFIXES):
        return None
    fix = "Add `-R` to read its subfolders." if files_given(files, found, True) else "Name the manifests' folder."
    severity: Severity = "warning" if _is_run_by_hand(files, use.call) else "error"
    return Problem(f"{name} holds no YAML or JSON file", fix, path.at, severity=severity)


def _may_be_flux(model: Model, path: str) -> bool:
    """Flux has an object called Kustomization, which kubectl does take."""
    objects = (each for environment in model.environments for each in environment.objects)
    return "flux" in path.lower() or any("fluxcd.io/" in each.api_version for each in objects)


def _is_run_by_hand(files: FileIndex, call: Call) -> bool:
    """Before such a script or make target, someone may have run another, or made a key or an .env file."""
    caller = (*call.command.via, call.command.at)[0].path
    return call.run.kind == "script" and files.is_file(caller) and not caller.endswith(".md")


RULE = Rule(
    id="kubectl/missing-file",
    severity="error",
    summary="A path given to kubectl that does not exist, or is not what the flag takes",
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
