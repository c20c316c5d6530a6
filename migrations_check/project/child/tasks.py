"""Answers the gate's request. A failure is an answer too, with `error`."""

from __future__ import annotations

from typing import Any

from .failures import described


def answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        # Here, since the interpreter may well lack SQLAlchemy; and before the project's folders can shadow it.
        from .fence import Fence
        from .settings import enter, offer_url
        from .urls import Target

        if request["task"] == "declare":
            from .declaring import declare as task
        else:
            from .running import run as task
        if request["scripts"]:
            import alembic.command  # noqa: F401

        enter(request)
        fence = Fence(Target(request["target"]))
        fence.put_up()
        offer_url(request, fence)
        return task(request, fence)
    except BaseException as error:
        return described(error, request["root"])
