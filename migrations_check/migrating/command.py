"""Runs the user's own command against one database."""

import os
from collections.abc import Sequence
from functools import partial

from migrations_check.address import Address
from migrations_check.process import run_child
from migrations_check.project import Ran
from migrations_check.project.asking import without_passwords

NOT_STARTED = 127


def run_command(
    words: Sequence[str], address: Address, variables: Sequence[str], folder: str | None, timeout: float | None = None
) -> Ran:
    """Each of `variables` holds this database's URL. With no `folder`, it runs where the gate does."""
    is_moved = address.dialect == "sqlite" and folder and not os.path.isabs(address.database)
    url = address.with_database(os.path.abspath(address.database)).url if is_moved else address.url
    env = {**os.environ, **dict.fromkeys(variables, url)}
    try:
        ended = run_child(words, env, folder, partial(without_passwords, address=address), timeout)
    except OSError as error:
        return Ran(NOT_STARTED, f"it could not be started: {error.strerror}")
    return Ran(ended.status, stopped_by=ended.stopped_by)
