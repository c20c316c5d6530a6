"""What the Node and Python projects that an image installs ask of it."""

import json
import posixpath
import re
from collections.abc import Iterable
from typing import Any

from gate.readers.reading import Reading
from policies.model.image import Manifest, Stage
from policies.model.source import Text, Value

_SERVER = r'"dependencies"\s*:\s*\{[^}]*"(express|fastify|koa|restify|hono|@hapi/hapi|@nestjs/core|@apollo/server)"'
# These copy dependencies into what they build, or keep them somewhere else.
_BUNDLER = (
    r'bundle|esbuild|pack\b|rollup|rolldown|\bncc\b|tsup|tsdown|parcel|"(vite|next|nuxt|nx|pkg)"|\bbun\b|yarn@[2-9]'
)
_HOOKS = ("preinstall", "install", "postinstall", "prepare")


def unbundled_servers(reading: Reading, stages: Iterable[Stage]) -> tuple[str, ...]:
    """The package.json files of servers that cannot run without their `node_modules`."""
    paths = {
        command.place.find("package.json", reading.index)
        for stage in stages
        for command in stage.commands
        if command.program in ("npm", "yarn", "pnpm")
    }
    texts = filter(None, map(reading.text, sorted(filter(None, paths))))
    return tuple(
        text.at.path for text in texts if re.search(_SERVER, text.value) and not re.search(_BUNDLER, text.value)
    )


def read_manifest(reading: Reading, path: str) -> Manifest:
    """One that its tool would refuse asks for nothing: that is a finding of the `syntax` group."""
    if not (text := reading.peek(path)):
        return Manifest()
    try:
        if path.endswith("package.json"):
            lock = posixpath.join(posixpath.dirname(path), "package-lock.json")
            return _node_project(text, reading.peek(lock) if reading.index.is_file(lock) else None)
        if path.endswith("go.mod"):
            name = re.search(r"(?m)^module\s+(\S+)", text.value) if "=>" not in text.value else None
            required = re.findall(r"(?m)^(?:require)?[ \t]+(\S+) v\d", text.value)
            return Manifest(packages=frozenset(required), name=name[1] if name else "")
        return _python_project(text) if path.endswith(".toml") else _requirements(text)
    except (ValueError, AttributeError, TypeError):
        return Manifest()


def _located(text: Text, word: str, after: str = "") -> Value:
    return Value(word, text.locate(max(text.value.find(word, max(text.value.find(after), 0)), 0), len(word)))


def _node_project(text: Text, lock: Text | None) -> Manifest:
    project = json.loads(text.value)
    kept = {name for kind in ("d", "optionalD", "peerD") for name in project.get(kind + "ependencies", {})}
    # The lock knows whether a dependency of the others brings one in all the same.
    locked: dict[str, Any] = json.loads(lock.value).get("packages", {}) if lock else {}
    brought = {name for path, one in locked.items() if path for key in one if "ependencies" in key for name in one[key]}
    development = {
        name: _located(text, f'"{name}"', '"devDependencies"').at
        for name in project.get("devDependencies", {})
        if name not in kept and (name not in brought or locked.get(f"node_modules/{name}", {}).get("dev"))
    }
    needed = (*project.get("dependencies", {}), *project.get("devDependencies", {}))
    scripts = project.get("scripts", {})
    hooks = (_located(text, f'"{name}"')._replace(text=str(scripts[name])) for name in _HOOKS if scripts.get(name))
    return Manifest(
        packages=frozenset((*kept, *project.get("devDependencies", {}))),
        for_development=development,
        hooks=tuple(hooks),
        scripts=frozenset(scripts),
        unlocked=tuple(
            _located(text, name, 'ependencies"') for name in needed if locked and f"node_modules/{name}" not in locked
        ),
        has_workspaces="workspaces" in project,
    )


def _python_project(text: Text) -> Manifest:
    import tomllib

    document = tomllib.loads(text.value)
    poetry, uv, hatch = (document.get("tool", {}).get(name, {}) for name in ("poetry", "uv", "hatch"))
    readme = document.get("project", {}).get("readme") or poetry.get("readme") or []
    named = [readme] if isinstance(readme, str) else [readme.get("file")] if isinstance(readme, dict) else readme
    is_package = poetry.get("package-mode", True) and uv.get("package", True)
    module = re.sub(r"[-_.]+", "_", document.get("project", {}).get("name") or poetry.get("name", "")).lower()
    is_found_by_name = module and is_package and not ("packages" in poetry or "build-backend" in uv or "build" in hatch)
    return Manifest(
        tuple(_located(text, name, "readme") for name in named if name),
        backend=str(document.get("build-system", {}).get("build-backend", "")) if is_package else "",
        has_workspaces="workspace" in uv,
        modules=(module, f"src/{module}", f"{module}.py", f"src/{module}.py") if is_found_by_name else (),
    )


def _requirements(text: Text) -> Manifest:
    included = re.finditer(r"(?m)^(?:-[rc] *|--(?:requirement|constraint)[ =]+)([\w./-]+)(?!\S)", text.value)
    git = re.search(r"(?m)^[^#;\n]*?(git\+)(?:https?|ssh)://[^;\n]*$", text.value)
    return Manifest(
        tuple(Value(found[1], text.locate(found.start(1), len(found[1]))) for found in included),
        Value(git[1], text.locate(git.start(1), len(git[1]))) if git else None,
    )
