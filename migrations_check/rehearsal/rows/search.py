"""Looks for a row that the database accepts, by changing what its refusal points at."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count
from math import prod

from migrations_check.rehearsal.rows.plan import Target
from migrations_check.sql import mentions
from migrations_check.writer import Refused

_MOST_TRIES = 400

Columns = tuple[str, ...]  # one column, or those of a foreign key
Values = tuple[str, ...]  # as SQL


class Slot:
    """Columns that get their values together."""

    def __init__(self, columns: Columns, choices: Iterable[Values]) -> None:
        self.columns, self._more = columns, iter(choices)
        self.value = next(self._more)
        self._known = [self.value]

    def choices(self) -> list[Values]:
        self._known = list(dict.fromkeys((*self._known, *self._more)))
        return self._known


def insert_row(
    target: Target, slots: Sequence[Slot], insert: Callable[[Mapping[str, str]], object], accepted: Sequence[Slot]
) -> None:
    """Failing that, it starts again from a row that was `accepted`. Raises a refusal if no row is found."""
    try:
        _search(target, slots, insert)
    except Refused:
        if not accepted:
            raise
        values = {slot.columns: slot.value for slot in accepted}
        for slot in slots:
            slot.value = values.get(slot.columns, slot.value)
        _search(target, slots, insert)


def _search(target: Target, slots: Sequence[Slot], insert: Callable[[Mapping[str, str]], object]) -> None:
    dice = random.Random(0)
    met: list[Sequence[Slot]] = []  # the suspects of each obstacle so far
    changes: Iterator[bool] = iter(())
    for tries in count(1):
        try:
            insert(_row(slots))
            return
        except Refused as refusal:
            suspects = _suspects(target, slots, str(refusal))
            if met[-1:] != [suspects]:
                # An obstacle that comes back is in conflict with another, and the same order would go in circles.
                changes = chain(_changes(suspects, dice, suspects in met), _changes(slots, dice, is_shuffled=False))
                met.append(suspects)
            if tries == _MOST_TRIES or not next(changes, False):
                raise


def _row(slots: Sequence[Slot]) -> dict[str, str]:
    """Keys may share a column, as a tenant's id; they must then agree on it."""
    row: dict[str, str] = {}
    for slot in slots:
        if not _agrees(row, slot.columns, slot.value):
            slot.value = next((one for one in slot.choices() if _agrees(row, slot.columns, one)), slot.value)
            if not _agrees(row, slot.columns, slot.value):
                raise Refused(f"no parents agree on {', '.join(slot.columns)}")
        row.update(pair for pair in zip(slot.columns, slot.value, strict=True) if pair[1])
    return row


def _agrees(row: Mapping[str, str], columns: Columns, values: Values) -> bool:
    return all(not value or row.get(name, value) == value for name, value in zip(columns, values, strict=True))


def _suspects(target: Target, slots: Sequence[Slot], refusal: str) -> Sequence[Slot]:
    """The refusal names a constraint, an index, a column, a type or a value, in whichever language."""
    table = target.table
    conditions = " ".join(one.condition for one in target.conditions if mentions(refusal, one.name))
    indexed = {name for index in table.indexes if mentions(refusal, index.name) for name in index.columns}
    tests: list[Callable[[str, str], bool]] = [
        lambda name, value: mentions(conditions, name) or name in indexed,
        lambda name, value: any(mark + name in refusal for mark in "\"'`. (") and mentions(refusal, name),
        lambda name, value: mentions(refusal, table.columns[name].type.removesuffix("[]")),
        lambda name, value: mentions(refusal, value.strip("'")),
    ]
    for test in tests:
        if found := [slot for slot in slots if any(map(test, slot.columns, slot.value))]:
            return found
    return slots


def _changes(slots: Sequence[Slot], dice: random.Random, is_shuffled: bool) -> Iterator[bool]:
    """Gives the slots other values, in place: one at a time, and then together."""
    singles = [(slot, value) for slot in slots for value in slot.choices() if value != slot.value]
    if is_shuffled:
        dice.shuffle(singles)
    for slot, value in singles:
        original, slot.value = slot.value, value
        yield True
        slot.value = original
    combinations = prod(len(slot.choices()) for slot in slots) if len(slots) > 1 else 0
    for _ in range(min(2 * combinations, _MOST_TRIES // 2)):
        for slot in slots:
            slot.value = _pick(dice, slot.choices())
        yield True


def _pick(dice: random.Random, choices: list[Values]) -> Values:
    """The last is NULL where that is allowed, and it gets round most conditions."""
    return choices[-1] if dice.random() < 0.25 else dice.choice(choices)
