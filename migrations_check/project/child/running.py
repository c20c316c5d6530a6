"""Runs an upgrade or a downgrade against the target."""

from __future__ import annotations

import sys
from typing import Any

from alembic import command
from alembic.runtime.environment import EnvironmentContext
from alembic.runtime.migration import HeadMaintainer, RevisionStep

from .failures import described
from .fence import Fence
from .flask_app import enter_app, needs_app
from .hooks import wrap
from .settings import alembic_config


def run(request: dict[str, Any], fence: Fence) -> dict[str, Any]:
    running = [""]

    def make_step(original: Any, step: Any, *more: Any, **named: Any) -> None:
        original(step, *more, **named)
        migrate = step.migration_fn

        def noting(**arguments: Any) -> None:
            running[0] = step.revision.revision
            migrate(**arguments)

        noting.__name__ = migrate.__name__  # Alembic logs it
        step.migration_fn = noting

    def stamp(original: Any, *arguments: Any) -> None:
        original(*arguments)
        running[0] = ""

    def configure(original: Any, context: Any, connection: Any = None, *more: Any, **options: Any) -> None:
        if connection is not None:
            fence.admit_migrations(connection)
        original(context, connection, *more, **options)

    wrap(RevisionStep, "__init__", make_step)
    wrap(HeadMaintainer, "update_to_step", stamp)
    try:
        # The fence is sealed for the application's factory, so that only env.py and the revisions change anything.
        app, _ = enter_app(request["folders"]) if needs_app(request["scripts"]) else (None, None)
        config = alembic_config(request, fence, app)
        wrap(EnvironmentContext, "configure", configure)
        fence.is_sealed = False
        getattr(command, request["task"])(config, request["revision"])
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code:
            return {}
        failure = described(error, request["root"])
        sys.stderr.write(f"{failure['trace']}{failure['error']}\n")
        return {**failure, "failed_in": running[0]}
    return {}
