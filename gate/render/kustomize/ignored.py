"""A generator's file that git ignores, as one of secrets often is. What it holds is unknown, and the rest is judged."""

import re
from base64 import b64encode
from collections.abc import Iterator

from gate.render.kustomize.overlays import Overlay, Reference
from policies.model.files import is_inside
from policies.model.source import UNKNOWN

_KEY, _VALUE = "GATE_UNKNOWN_KEY_", b"gate-unknown-value"


def ignored_inputs(overlay: Overlay) -> list[Reference]:
    may_exist = overlay.kustomizations.reading.index.may_exist
    return [
        one
        for layer, one in overlay.absent
        if one.is_generator_input and one.path and is_inside(one.path, layer.folder) and may_exist(one.path)
        # A Secret of another type must have certain keys.
        if "files" in one.node.path or layer.root.follow(one.node.path[:2])["type"].text in ("", "Opaque")
    ]


def stand_ins(inputs: list[Reference]) -> Iterator[tuple[str, bytes]]:
    for number, one in enumerate(inputs):
        yield one.path or "", _VALUE if "files" in one.node.path else f"{_KEY}{number}=".encode() + _VALUE


def without_stand_ins(printed: bytes) -> bytes:
    """An object whose keys are not all known is left with none, as one is that something else fills in."""
    printed = re.sub(
        rb"(?m)^data:\n(?:(?: .*)?\n)*", lambda data: b"" if _KEY.encode() in data[0] else data[0], printed
    )
    return printed.replace(_VALUE, UNKNOWN.encode()).replace(b64encode(_VALUE), UNKNOWN.encode())
