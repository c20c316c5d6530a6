"""Puts a revision that a reply shows among the repository's own."""

import posixpath
import re
from textwrap import indent

from gate.readers.migrations import find_histories
from gate.readers.pasted import Block
from gate.readers.reading import Reading
from policies.model.database.migration import History

_ENV = b"from alembic import context\n"


class PastedRevisions:
    def __init__(self, repository: Reading) -> None:
        self._histories = [one for one in find_histories(repository) if one.version_folders]
        self._last = ""  # the id of the revision that was pasted before
        self.scaffold: dict[str, bytes] = {}  # an environment, for a repository that has none
        if not self._histories:
            folder = posixpath.join(repository.index.project, "pasted")
            self._histories = [History(folder, version_folders=(f"{folder}/versions",))]
            self.scaffold = {f"{folder}/env.py": _ENV}

    def placed(self, block: Block, name: str) -> tuple[str, Block]:
        """Its path, and the block with what a part of a revision lacks."""
        source = block.text.value
        own, parent = _assigned("revision", source), _assigned("down_revision", source)
        knowing = (one for one in self._histories if own in one.revisions or parent in one.revisions)
        history = next(knowing, self._histories[0])
        shown = history.revisions.get(own)
        path = shown.at.path if shown else f"{history.version_folders[0]}/{name}.py"
        above = "" if "import op" in source else "import sqlalchemy as sa; from alembic import op\n"
        if not re.search(r"(?m)^(?:async )?def upgrade\(", source):
            above, source = above + "def upgrade():\n", indent(source, "    ")
            block = block._replace(column_shift=block.column_shift - 4)
        source += "" if own else f"\nrevision = {name!r}\n"
        if self.scaffold or not re.search(r"(?m)^(?:revision, *)?down_revision\b", source):
            parents = shown.parents if shown else (self._last,) if self._last else tuple(history.heads())
            source += f"\ndown_revision = {parents or None!r}\n"
        self._last = own or name
        lines = above.count("\n")
        text = block.text.rewritten(above + source)
        return path, block._replace(text=text, line_shift=block.line_shift - lines, own_lines_from=lines + 1)


def _assigned(name: str, source: str) -> str:
    found = re.search(rf"""(?m)^{name}\b[^=\n]*=\s*["']([^"']+)""", source)
    return found[1] if found else ""
