"""A renderer works on a copy, so it sees the base revision or pasted text too, and changes nothing of the user's."""

import os
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gate.errors import CannotCheck
from gate.readers.files import Files


class Rendering(NamedTuple):
    folder: str  # of the chart or the overlay
    needs: tuple[str, ...]  # the files to copy
    run: Callable[[str], bytes]  # given the copy's root
    complete: bool = True  # it has all that the real deploy has, so that would fail where this does


def render_all(files: Files, renderings: Iterable[Rendering]) -> list[bytes | CannotCheck]:
    if not (renderings := list(renderings)):
        return []
    from concurrent.futures import ThreadPoolExecutor
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="gate-") as root, ThreadPoolExecutor(os.cpu_count()) as pool:
        root = os.path.realpath(root)
        unreadable: dict[str, CannotCheck] = {}
        for path in {path for rendering in renderings for path in rendering.needs}:
            try:
                data = files.read(path)
                os.makedirs(os.path.dirname(os.path.join(root, path)), exist_ok=True)
                with open(os.path.join(root, path), "wb") as copy:
                    copy.write(data)
            except CannotCheck as error:
                unreadable[path] = CannotCheck(f"`{path}` cannot be read: {error}")

        def render(rendering: Rendering) -> bytes | CannotCheck:
            try:
                failed = next((unreadable[path] for path in rendering.needs if path in unreadable), None)
                return failed or rendering.run(root)
            except CannotCheck as error:
                return type(error)(str(error).replace(root + "/", "").replace(root, "."))

        return list(pool.map(render, renderings))
