"""What the rules about the graph of revisions share."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from policies.model.database.migration import History
from policies.model.repository import Model


def alembic_histories(model: Model) -> Iterator[History]:
    return (history for history in model.histories if history.tool == "alembic")


def has_every_id(history: History) -> bool:
    """Without that, a parent that seems missing may be the very revision whose id is unread or taken."""
    is_all_loaded = all(one.cause in ("no upgrade", "async upgrade") for one in history.unloadable)
    return history.is_complete and is_all_loaded and not history.duplicates


def cycle_of(history: History) -> list[str]:
    """Each needs the next, and the last the first. It starts at its least id."""
    needs = {name: (*one.parents, *one.depends_on) for name, one in history.revisions.items()}
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle: list[str] = error.args[1][:0:-1]
        start = cycle.index(min(cycle))
        return cycle[start:] + cycle[:start]
    return []
