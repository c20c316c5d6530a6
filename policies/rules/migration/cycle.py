from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import GOOD_REVISION, empty_revision, graph_example
from policies.rules.migration._graph import alembic_histories, cycle_of
from policies.wording import shown, some_of

_MOST_PLACES = 6


def check(model: Model) -> Iterator[Finding]:
    for history in alembic_histories(model):
        if history.duplicates or not (cycle := cycle_of(history)):
            continue
        places = [
            history.revisions[name].place_naming(needed).labelled(f"{shown(name)} needs {shown(needed)}")
            for name, needed in zip(cycle, [*cycle[1:], cycle[0]], strict=True)
        ]
        first = shown(cycle[0])
        through = f", through {some_of(map(shown, cycle[1:]))}" if cycle[1:] else ""
        yield Finding(
            f"revision {first} needs itself{through}, so Alembic will refuse to load the revisions",
            "Name the revision that came before it." if not through else "Point the oldest of them at its real parent.",
            f"revision {cycle[0]}",
            tuple(places[:_MOST_PLACES]),
        )


RULE = Rule(
    "migration/cycle",
    "error",
    "Revisions need each other in a circle",
    "A revision that is its own ancestor, by `down_revision` or `depends_on`, stops every Alembic command.",
    graph_example(empty_revision("c3", "c3"), GOOD_REVISION),
    check,
)
