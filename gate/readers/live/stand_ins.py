"""What is sent for an object with values that only the deploy fills in."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from policies.apiserver.unknowns import is_unknown, known_start, overlaps
from policies.model.live import Objection
from policies.model.node import Path
from policies.model.submission import Object

_STAND_IN = "stand-in"
_ENCODED = "c3RhbmQtaW4="
_ABOUT_IMAGES = ("image", "tag", "digest", "registr", "signat")


def _has_unknown_key(value: Any, replaced: Sequence[str]) -> bool:
    if isinstance(value, dict):
        return any(is_unknown(key, replaced) or _has_unknown_key(child, replaced) for key, child in value.items())
    return isinstance(value, list) and any(_has_unknown_key(child, replaced) for child in value)


def with_stand_ins(body: Object, unknown: Sequence[Path], replaced: Sequence[str]) -> Object | None:
    """None if an unknown value may decide where the object goes, or what else in it is valid."""
    if _has_unknown_key(body, replaced):
        return None
    body = deepcopy(body) if unknown else body
    for path in unknown:
        holder: Any = body
        for step in path[:-1]:
            holder = holder[int(step)] if isinstance(holder, list) else holder.get(step) or {}
        if path[-1] == "imagePullPolicy" and not is_unknown(holder.get(path[-1], ""), replaced):
            continue  # it is only the default for an unknown tag
        if isinstance(holder, dict) and path[-1] not in holder:
            if "stringData" not in body:  # from which a Secret's `data` is made
                return None
            holder, path = body["stringData"], ("stringData", path[-1])
        written = str(holder.get(path[-1])) if isinstance(holder, dict) else ""
        if (text := _stand_in(body, path, written, replaced)) is None:
            return None
        holder[path[-1]] = text
    return body


def _stand_in(body: Object, path: Path, written: str, replaced: Sequence[str]) -> str | None:
    if path[-1] == "image":
        repository, colon, tag = known_start(written, replaced, "image").partition("@")[0].rpartition(":")
        return f"{repository}:{_STAND_IN}" if colon and "/" not in tag else f"{_STAND_IN}.invalid/{_STAND_IN}:0"
    if path[0] == "binaryData" or (path[0] == "data" and body["kind"] == "Secret"):
        return _ENCODED
    is_free = path[0] in ("data", "stringData") or not {"annotations", "args", "command"}.isdisjoint(path[-2:-1])
    is_label = path[-3:-1] == ("metadata", "labels")
    return _STAND_IN if is_free or is_label or (path[-1] == "value" and "env" in path) else None


def despite_stand_ins(objection: Objection, unknown: Sequence[Path]) -> Objection | None:
    """None if it is likely about a stand-in. A policy of someone's own may read any field, so it is never sure."""
    text, is_invalid = objection.message.lower(), objection.by == "validation"
    is_at_stand_in = bool(objection.path) and any(overlaps(objection.path, path) for path in unknown)
    if _STAND_IN in text or (is_invalid and is_at_stand_in):
        return None
    if objection.by in ("webhook", "admission-policy", "plugin") or (is_invalid and not objection.path):
        is_about_image = any(path[-1] == "image" for path in unknown) and any(word in text for word in _ABOUT_IMAGES)
        return None if is_about_image else objection._replace(is_sure=False)
    return objection
