from collections.abc import Iterator

from policies.model.database.migrating import BadVariable
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._migrating import example_in, labelled


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(BadVariable):
        fault, fix = "is empty" if one.is_empty else "is not set", f"Set `{one.name}` where the gate runs."
        if one.must_be:
            fault, fix = f"is not {one.must_be}", "Correct its value, or its shape under `env` in gate.yaml."
        elif one.near:
            fault, fix = f"{fault}, though `{one.near}` is set", f"Rename `{one.near}` to `{one.name}`, or set both."
        places = labelled((one.at, f"asks for `{one.name}`"))
        yield Finding(f"the migration needs `{one.name}`, which {fault}", fix, one.name, places)


RULE = Rule(
    "db/missing-variable",
    "error",
    "A variable that the migration needs is not set, or has the wrong shape",
    "`gate db migrate` starts nothing without gate.yaml's `url_env` and `database.env`, each in the shape that `env` "
    "gives it, and the variables that env.py and its imports read with no default. No value is printed.",
    example_in("gate.yaml", "database: {url_env: PG_DSN, env: [APP_ROLE]}\n", "database: {url_env: PG_DSN}\n"),
    check,
)
