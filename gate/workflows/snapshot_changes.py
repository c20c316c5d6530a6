"""How a change to an environment's snapshot loosens the gate."""

from collections.abc import Iterator

from gate.readers.clusters.drift import loosenings
from gate.readers.clusters.seen import snapshot_of
from gate.readers.reading import Reading
from policies.model.source import Value
from policies.wording import some_of


def loosened_snapshots(base: Reading, head: Reading) -> Iterator[Value]:
    """By what each holds, wherever it lies."""
    for name, now in head.spec.environments.items():
        if not (before := base.spec.environments.get(name)) or not now.snapshot:
            continue
        then, after = snapshot_of(base, before), snapshot_of(head, now)
        start = f"the snapshot of `{name}`"
        if then and not after:
            yield Value(f"{start} is gone or cannot be read", now.snapshot.at)
        elif then and after and (changes := list(loosenings(then.facts, after.facts))):
            yield Value(f"in {start}, {some_of(changes, joint='; ')}", now.snapshot.at)
        elif after and not then and before.existing is not None:
            yield Value(f"{start} is new, and allows references that `existing` does not", now.snapshot.at)
