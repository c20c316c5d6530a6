from collections.abc import Iterator
from functools import partial

from policies.model.building.acts import Act
from policies.model.building.packaging import call_of, has_marker, manifest_at
from policies.model.repository import Model
from policies.model.source import Location, Value
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import fails, first_failures


def check(model: Model) -> Iterator[Finding]:
    return first_failures(model, partial(_judge, model))


def _judge(model: Model, act: Act) -> Finding | None:
    call = call_of(act.command)
    if call.given.has("--prefix", "-C", "--directory", "--project", "-P", "--package"):
        return None
    if call[:2] == ("npm", "ci"):
        lock, mend, unlocked = "package-lock.json", "npm install", manifest_at(act, "package.json").unlocked
    elif call[:2] == ("poetry", "install") or (call[:2] == ("uv", "sync") and call.given.has("--locked", "--frozen")):
        lock, mend = f"{call.tool}.lock", f"{call.tool} lock"
        unlocked = _unlocked(model, act, lock)
    else:
        return None
    entry = act.session.tree.find(act.session.absolute(lock))
    is_mended = any(
        call_of(one).tool == call.tool and call_of(one).verb in ("lock", "update", "add", "install", "i")
        for one in act.earlier
    )
    if not unlocked or not entry.is_present or entry.is_edited or is_mended:
        return None
    name, fix = unlocked[0].text, f"Run `{mend}`, and commit the lock."
    sides = (unlocked[0].at.labelled("asked for here"), Location(entry.source, label="the lock"))
    finding = fails(act, f"`{lock}` lacks `{name}`, which the project asks for", fix, *sides)
    if finding and call.given.has("--frozen"):  # it takes the lock as it is
        return finding._replace(message=f"`{lock}` lacks `{name}`, so the image is built without it")
    return finding


def _unlocked(model: Model, act: Act, lock: str) -> tuple[Value, ...]:
    project, locks = (act.session.tree.find(act.session.absolute(name)) for name in ("pyproject.toml", lock))
    for found in model.packages if not project.is_edited else ():
        if found.kind == "project" and (locked := {one.name for one in found.locked if one.at.path == locks.source}):
            own = (one for one in found.declared if one.at.path == project.source and not one.dev)
            lacking = (one for one in own if one.name not in locked and one.name != found.name)
            return tuple(Value(one.name, one.at) for one in lacking if not has_marker(act, one.at))
    return ()


_LOCK = '{"lockfileVersion": 3, "packages": {"": {}, "node_modules/express": {"version": "4.21.2"}}}\n'

RULE = Rule(
    "image/stale-lock",
    "error",
    "A build installs from a lock that lacks one of the project's dependencies",
    "A dependency that is added by editing package.json or pyproject.toml does not reach the lock. `npm ci`, `poetry "
    "install` and `uv sync --locked` then stop, and `uv sync --frozen` leaves the package out. Only names are "
    "compared, and not versions.",
    Example(
        "package.json",
        '{"dependencies": {"express": "^4.21.2", "pg": "^8.13.1"}}\n',
        '{"dependencies": {"express": "^4.21.2"}}\n',
        {"package-lock.json": _LOCK, "Dockerfile": "FROM node:22-slim\nWORKDIR /app\nCOPY . .\nRUN npm ci\n"},
    ),
    check,
)
