from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import GOOD_REVISION, empty_revision, graph_example
from policies.rules.migration._graph import alembic_histories
from policies.wording import shown


def check(model: Model) -> Iterator[Finding]:
    for history in alembic_histories(model):
        if history.longest_id is None or history.dialect == "sqlite":
            continue
        long = [one for one in history.pending_at(()) if len(one.id) > history.longest_id]
        # Batches are a sign of SQLite, though Flask-Migrate asks for them everywhere.
        is_doubtful = history.dialect is None and history.render_as_batch and not history.is_flask
        for revision in long:
            children = (one for one in history.revisions.values() if revision.id in one.parents)
            yield Finding(
                f"the id {shown(revision.id)} has {len(revision.id)} characters and the version table holds "
                f"{history.longest_id}, so on PostgreSQL or MySQL the upgrade will fail once the revision has run",
                f"Shorten it to {history.longest_id} characters, here and wherever it is a `down_revision`; "
                "the file's name can stay.",
                f"revision {revision.id}",
                (revision.at, *(child.place_naming(revision.id).labelled("named here") for child in children)),
                "warning" if is_doubtful else "error",
            )


RULE = Rule(
    "migration/id-too-long",
    "error",
    "A revision's id does not fit the version table",
    "Alembic makes `version_num` a `VARCHAR(32)`, and writes the id after the revision has run; on MySQL its changes "
    "then stay. Nothing is reported for a SQLite project, or where the repository widens the column.",
    graph_example(empty_revision("0003_add_a_currency_to_the_orders_table", "b2"), GOOD_REVISION),
    check,
)
