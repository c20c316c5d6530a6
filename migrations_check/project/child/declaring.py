"""Learns what env.py and the models declare. The fence stays sealed."""

from __future__ import annotations

import re
import traceback
from functools import partial
from typing import Any

from sqlalchemy.dialects import registry

from .failures import Refused, described
from .fence import Fence
from .flask_app import enter_app, needs_app
from .hooks import wrap
from .models import Describer, metadata_in, named_metadata, note_creations, note_lines
from .settings import alembic_config
from .stand_in import StandIn

_SCHEMA = r"""(?:"([^"]+)"|([\w$-]+))"""
# In a statement, a URL, a driver's options or `set_config`. In a quoted list, the quote ends it.
_SEARCH_PATH = re.compile(rf"""search_path['"]?\s*(?:to\b|=|:|,)\s*'?({_SCHEMA}(?:\s*,\s*{_SCHEMA})*)""", re.I)


def declare(request: dict[str, Any], fence: Fence) -> dict[str, Any]:
    note_lines(request["root"])
    note_creations()
    answer: dict[str, Any] = {}
    calls: list[dict[str, Any]] = []
    if request["scripts"]:
        try:
            _read_environment(request, fence, calls, answer)
        except (Exception, SystemExit, Refused) as error:
            if not request["models"]:
                return {**answer, **described(error, request["root"])}
    options = calls[0] if calls else {}
    if calls and "is_guessed" not in options:
        answer["version_table"] = [options.get("version_table"), options.get("version_table_schema")]
        answer["search_path"] = options["path"]
    answer["databases"] = len({call["place"] for call in calls})
    if request["models"]:
        metadata = metadata_in([named_metadata(name) for name in request["models"]])
    else:
        of_the_first = [call for call in calls if call["path"] == options["path"] and answer["databases"] == 1]
        metadata = metadata_in([call.get("target_metadata") for call in of_the_first])
    dialect = options.get("spoken") or registry.load(fence.place.dialect)()
    answer["tables"] = Describer(dialect, options, options.get("schemas") or {}).tables(metadata)
    return answer


def _read_environment(
    request: dict[str, Any], fence: Fence, calls: list[dict[str, Any]], answer: dict[str, Any]
) -> None:
    from alembic import util
    from alembic.runtime.environment import EnvironmentContext
    from alembic.script import ScriptDirectory

    app, stopped = enter_app(request["folders"]) if needs_app(request["scripts"]) else (None, None)
    if stopped:
        answer["stopped"] = described(stopped, request["root"])
    config = alembic_config(request, fence, app)
    scripts = ScriptDirectory.from_config(config)
    if request["wants_graph"]:
        answer["revisions"] = [_revision(one, scripts) for one in scripts.walk_revisions()]

    def configure(original: Any, context: Any, connection: Any = None, *more: Any, **options: Any) -> None:
        calls.append({**options, **_session_of(connection, fence)})
        original(context, connection, *more, **options)

    wrap(EnvironmentContext, "configure", configure)
    wrap(EnvironmentContext, "run_migrations", lambda *_, **__: None)
    failure: BaseException | None = None
    names: dict[str, Any] = {}  # env.py's own
    wrap(util, "load_python_file", partial(_keeping_names, names))
    statements = sum(StandIn.statements.values())
    for is_offline in (False, True):
        try:
            with EnvironmentContext(config, scripts, fn=lambda *_: [], as_sql=is_offline, destination_rev="heads"):
                scripts.run_env()
        except (Exception, SystemExit, Refused) as error:  # after `configure`, only the stand-in can be to blame
            failure = failure or error
        if calls:
            return
    if sum(StandIn.statements.values()) == statements or "target_metadata" not in names:
        raise failure or Refused("it never calls `context.configure`")
    # It asked the stand-in for something first, such as its tenants.
    usual = {name: names.get(name) for name in ("target_metadata", "include_object", "include_name")}
    calls.append({**usual, **_session_of(None, fence), "is_guessed": True})


def _keeping_names(names: dict[str, Any], load: Any, *arguments: Any) -> Any:
    try:
        module = load(*arguments)
    except BaseException as error:
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_name == "<module>" and frame.f_code.co_filename.endswith("env.py"):
                names.update(frame.f_globals)
        raise
    names.update(vars(module))
    return module


def _session_of(connection: Any, fence: Fence) -> dict[str, Any]:
    """Where env.py has unqualified names made and looked up, however it sets that."""
    if connection is None:
        return {"place": None, "path": []}
    place = fence.named_by(connection)
    schemas = connection.get_execution_options().get("schema_translate_map")
    said = [*map(str, getattr(connection.dialect, "session_options", ())), *StandIn.statements]
    paths = [found[1] for found in map(_SEARCH_PATH.search, said) if found and fence.place.dialect == "postgresql"]
    path = [quoted or plain.lower() for quoted, plain in re.findall(_SCHEMA, paths[-1] if paths else "")]
    return {
        "place": place,
        "path": [] if path[:1] in (["$user"], ["default"]) else path,
        "schemas": dict(schemas or {}),
        "spoken": connection.dialect if place else None,
    }


def _revision(script: Any, scripts: Any) -> dict[str, Any]:
    def names(value: Any) -> list[str]:
        return [value] if isinstance(value, str) else list(value or ())

    return {
        "id": script.revision,
        "path": str(script.path),
        "parents": names(script.down_revision),
        "depends_on": [scripts.get_revision(name).revision for name in names(script.dependencies)],
        "labels": names(getattr(script.module, "branch_labels", None)),
    }
