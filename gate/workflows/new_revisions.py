"""Tells the revisions that a change brings from those that have been applied, and reads what judging them takes."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

from gate.readers.migrations import every_history
from gate.readers.migrations.enforcement import find_enforcement
from gate.readers.reading import Reading
from policies.model.database.change import Change, Edit, Use
from policies.model.database.migration import History, Revision
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Gap, gap_at
from policies.wording import some_of


def with_changes(reading: Reading, model: Model, base: Reading | None) -> Model:
    """With no base, a revision is new if it is named or pasted."""
    changes = []
    with reading.guard("the new revisions", path=""):
        comparison = _Comparison(reading, model.histories, base)
        changes = list(filter(None, map(comparison.change_of, model.histories)))
    folders = [one.folder for one in model.histories if one.revisions]
    if folders and not (base or reading.pasted or changes):
        why = "they are judged in the revisions that are new since `--base`, or in a file that is named"
        what = some_of((folder or "." for folder in folders), 3)
        reading.skipped.append(Gap(f"the operations in {what}", why, folders[0], is_hint=True))
    return model._replace(migration_changes=changes)


class _Comparison:
    def __init__(self, head: Reading, histories: Sequence[History], base: Reading | None) -> None:
        self._head, self._histories, self._base = head, histories, base

    def change_of(self, history: History) -> Change | None:
        if self._base:
            change = self._against_base(history, self._base)
        else:
            named = {one.id for one in history.revisions.values() if one.at.path in self._head.named}
            change = Change(history, [one for one in history.pending_at(()) if one.id in named] if named else [])
        if not change.new:
            return change if change.edits else None
        self._head.skipped += _unread_operations(change.new)
        return self._with_context(change)

    @cached_property
    def _old_histories(self) -> Sequence[History]:
        return every_history(self._base) if self._base else ()

    def _is_untouched(self, history: History, base: Reading) -> bool:
        """Most changes bring no migration, and then the base's need not be parsed."""
        paths = [
            [path for folder in history.version_folders for path in one.index.under(folder)]
            for one in (base, self._head)
        ]
        return paths[0] == paths[1] and all(
            _text(base, one) == _text(self._head, one) for one in history.revisions.values()
        )

    def _counterpart(self, history: History, base: Reading) -> History:
        """By what it holds if it has moved. Those of two dialects may have the same ids."""

        def likeness(old: History) -> tuple[bool, int, int]:
            shared = [
                (one, history.revisions[name]) for name, one in old.revisions.items() if name in history.revisions
            ]
            same = sum(_text(base, one) == _text(self._head, now) for one, now in shared)
            return old.folder == history.folder, same, len(shared)

        others = {one.folder for one in self._histories} - {history.folder}
        candidates = (one for one in self._old_histories if one.folder not in others and any(likeness(one)))
        return max(candidates, key=likeness, default=History(history.folder))

    def _against_base(self, history: History, base: Reading) -> Change:
        if self._is_untouched(history, base):
            return Change(history, [])
        old = self._counterpart(history, base)
        # The base may have a file that it did not show as a revision, as before gate.yaml named the folder.
        unseen = base.files.paths - {one.at.path for one in old.revisions.values()}
        added = [one for one in history.pending_at(()) if one.id not in old.revisions and one.at.path not in unseen]
        edits = [edit for one in old.revisions.values() if (edit := self._edit(base, one, history))]
        # An SQL file's id is its name, so one that is renamed shows by its text.
        moved = {_text(base, edit.old) for edit in edits if not edit.now} & {_text(self._head, one) for one in added}
        new = [one for one in added if _text(self._head, one) not in moved]
        edits = [edit for edit in edits if edit.now or _text(base, edit.old) not in moved]
        return Change(history, new, base=old, edits=edits)

    def _edit(self, base: Reading, old: Revision, history: History) -> Edit | None:
        if history.tool == "flyway" and old.id.startswith("R__"):  # it runs again whenever it changes
            return None
        if not (now := history.revisions.get(old.id)):
            has_other_id = any(one.at.path == old.at.path for one in history.revisions.values())
            return Edit(old, None) if has_other_id or old.at.path not in self._head.files.paths else None
        before, after = _text(base, old), _text(self._head, now)
        if before == after:
            return None
        from gate.readers.migrations.meaning import same_upgrade

        return Edit(old, now, "text" if same_upgrade(old, before, now, after) else "upgrade")

    def _with_context(self, change: Change) -> Change:
        """Only the applied revisions that mention a table of the new ones are read."""
        from policies.model.database.removals import removals

        history, new = change.history, {one.id for one in change.new}
        applied = history.revisions.keys() if change.base else history.applied_at(new)
        others = [one for one in history.pending_at(()) if one.id not in new]
        change = change._replace(later=[one for one in others if one.id not in applied])
        text_of = cache(lambda name: _text(self._head, history.revisions[name]).lower())

        def telling_of(tables: Collection[str]) -> list[Revision]:
            pattern = re.compile("|".join(rf"\b{re.escape(name.lower())}\b" for name in tables) or r"\Z.")
            return [one for one in others if one.id in applied and pattern.search(text_of(one.id))]

        tables = {operation.table.name for one in change.new for operation in one.operations if operation.table}
        if any(operation.is_concurrent for one in change.new for operation in one.operations):
            tables.add("concurrently")  # for how the project has done that before
        change = change._replace(earlier=telling_of(tables), enforcement=find_enforcement(self._head, history))
        if not (gone := {(table.name, column) for table, column in removals(change)}):
            return change
        uses = self._uses(self._head, history, gone)
        unused = gone - {(use.table.name, use.column) for use in uses}
        old_uses = self._uses(self._base, change.base, unused) if self._base and change.base and unused else []
        rivals = {name for use in (*uses, *old_uses) for name in use.rivals}
        return change._replace(earlier=telling_of(tables | rivals), uses=uses, base_uses=old_uses)

    def _uses(self, reading: Reading, history: History, wanted: set[tuple[str, str]]) -> list[Use]:
        from gate.readers.table_uses import find_uses

        return find_uses(reading, history, self._histories if reading is self._head else self._old_histories, wanted)


def _text(reading: Reading, revision: Revision) -> str:
    text = reading.peek(revision.at.path)
    return text.value if text else ""


def _unread_operations(revisions: Sequence[Revision]) -> Iterator[Gap]:
    for revision in revisions:
        unread = [one for one in revision.operations if one.kind == "unknown" or UNKNOWN in str(one.table)]
        if unread:
            verbs = (one.verb.replace(UNKNOWN, "") if one.kind == "unknown" else "a table's name" for one in unread)
            what = some_of((verb or "a statement" for verb in verbs), 3)
            yield gap_at(unread[0].at, f"only running the revision shows what it does: {what}")
