from collections.abc import Iterator

from assertions.env_names import same_thing
from policies.model.env_read import EnvRead, Need, Start
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.env import _gaps as gaps
from policies.rules.env.service_variable import lacking


def check(model: Model) -> Iterator[Finding]:
    for reads in model.env_reads.values() if model.spec.path else ():
        for read in {read.name: read for read in reversed(reads)}.values():
            pinned = gaps.pinned_instead(model.spec, read)
            if pinned and not any(other.name == pinned for other in reads) and gaps.is_assumed(model, read):
                yield _against_spec(model, read, pinned)
    told = set()
    for start in model.starts:
        for need in start.unmet:
            if (need.read.name, gaps.subject_of(start)) not in told and (finding := _between_files(model, start, need)):
                told.add((need.read.name, gaps.subject_of(start)))
                yield finding


def _against_spec(model: Model, read: EnvRead, pinned: str) -> Finding:
    starts = [start for start in model.starts if read in start.reads]
    givers = [start for start in starts if pinned in start.command.env.values]
    # In a repository of several services, code that the gate cannot tie to this one may be another's.
    sure = bool(givers) or max(len(model.dockerfiles), len(model.spec.services)) <= 1
    return Finding(
        f"the code reads `{read.name}`, but gate.yaml calls it `{pinned}`, so it {_outcome(read)}",
        f"Read `{pinned}` here. If `{read.name}` is another variable, add it to `env` in gate.yaml.",
        read.name,
        (
            read.at.labelled(f"reads `{read.name}`"),
            gaps.pinned_names(model.spec)[pinned].labelled("the pinned name"),
            *(gaps.given_at(start.process, pinned, start.command.env.values[pinned].at) for start in givers[:1]),
        ),
        "error" if sure else "warning",
    )


def _between_files(model: Model, start: Start, need: Need) -> Finding | None:
    """A required read, and a migration with no database, are `env/missing-variable`'s."""
    read, process = need.read, start.process
    instead = gaps.given_instead(model, start, read)
    if not instead or gaps.is_ambient(read.name, process) or gaps.is_assumed(model, read):
        return None
    if read.required and not (process and process.at.doubtful):  # what a chart with unknown values lacks is not said
        return None
    no_database = gaps.has_no_database(model, start, read)
    is_database = gaps.is_only_database(model, start, read, instead)
    if not (same_thing(read.name, instead) or is_database) or (
        no_database and gaps.migrates(model, start) and gaps.is_for_real(model, start)
    ):
        return None
    if process and any(name.text == read.name for name in lacking(model, process)):
        return None
    is_stray = instead in start.unread
    if not is_stray and (start.env.open or any(other.name == read.name and other.required for other in start.reads)):
        return None
    is_pinned = read.name in gaps.pinned_names(model.spec)
    # SQLite may be what a second database is meant to be, but a server on `localhost` hardly is.
    no_database |= is_database and bool(read.default and "localhost" in read.default.text)
    sure = is_stray and (no_database or is_pinned) and not start.env.open and gaps.is_for_real(model, start)
    given = gaps.given_at(process, instead, start.command.env.values[instead].at)
    sides = (given, read.at.labelled(f"reads `{read.name}`"))
    renames = is_stray and instead not in gaps.pinned_names(model.spec)
    return Finding(
        f"{gaps.receiver(process)} receives `{instead}`, but its code reads `{read.name}`, and so {_outcome(read)}",
        f"Rename `{instead}` to `{read.name}`." if renames else f"Read `{instead}` here{'' if is_stray else ' too'}.",
        gaps.subject_of(start),
        sides if renames else sides[::-1],
        "error" if sure else "warning",
    )


def _outcome(read: EnvRead) -> str:
    return "fails" if read.required else "silently uses its default" if read.falls_back else "gets no value"


RULE = Rule(
    "env/assumed-name",
    "error",
    "Code and its deployment, or gate.yaml, have different names for one variable.",
    "`DATABASE_URL` is what most examples use, so it gets written where the project says `PG_DSN`. Behind a default "
    "the mistake is silent: the service starts, and uses the wrong database. Names are compared by meaning and by "
    "spelling. It is an error when the name contradicts gate.yaml or leaves a deployed process without its database.",
    Example(
        "app/db.py",
        'import os\n\nURL = os.getenv("DATABASE_URL", "postgresql://localhost/orders")\n',
        'import os\n\nURL = os.environ["PG_DSN"]\n',
        {"gate.yaml": "database: {url_env: PG_DSN}\n"},
    ),
    check,
)
