import random
import subprocess
import sys
import warnings

import pytest
from alembic.script import ScriptDirectory

from tests.gate.readers.migrations.support import history_of, project, script
from tests.support import ROOT, checked, write_files

_ASSIGNMENTS = (
    "{name} = {value}",
    "{name}: Union[str, Sequence[str], None] = {value}",
    "{name} = (  # why\n    {value}\n)",
    "_{name} = {value}\n{name} = _{name}",
    "{name} = 'stale'\n{name} = {value}",
    "{name}, _ = {value}, 0",
)
_FAULTS = (
    "none",
    "none",
    "none",
    "missing",
    "partial",
    "cycle",
    "label twice",
    "no revision",
    "dash",
    "empty",
    "twice",
)


def random_scripts(chance):
    """A graph with branches, merges, labels and dependencies, in mixed spellings, and sometimes one fault."""
    names = [f"{chance.getrandbits(40):010x}" for _ in range(chance.randint(2, 8))]
    known, rows = [], []
    for number, name in enumerate(names):
        needed = chance.sample(known, min(len(known), chance.choice([0, 1, 1, 1, 2])))
        parents = [names[number - 1]] if number and chance.random() < 0.6 else [one for one, _ in needed]
        label = f"branch{number}" if chance.random() < 0.3 else None
        depends = [chance.choice(known)[1]] if known and chance.random() < 0.3 else []
        rows.append(
            {"revision": name, "down_revision": parents, "branch_labels": [label] * bool(label), "depends_on": depends}
        )
        known.append((name, label or name))
    last = rows[-1]
    match chance.choice(_FAULTS):
        case "missing":
            last["down_revision"] = ["ffffffffff"]
        case "partial":
            last["depends_on"] = [names[0][:6]]
        case "cycle":
            rows[0]["down_revision"], last["down_revision"] = [names[-1]], [names[0]]
        case "label twice":
            rows[0]["branch_labels"] += ["same"]
            last["branch_labels"] += ["same"]
        case "no revision":
            del last["revision"]
        case "dash":
            last["revision"] += chance.choice("-+@:") + "x"
        case "empty":
            last["down_revision"] = [""]
        case "twice":
            rows.append(last)
    return [spelled(row, chance) for row in rows]


def spelled(row, chance):
    lines = []
    for name, value in row.items():
        if isinstance(value, list):
            value = chance.choice([value, tuple(value), *(value if len(value) == 1 else []), *([None] * (not value))])
        lines.append(chance.choice(_ASSIGNMENTS).format(name=name, value=repr(value)))
    head = (
        '"""A step.\n\nrevision = "prose"\ndef of the step\n"""\n' * chance.randint(0, 1)
        + "from typing import Sequence, Union\n"
    )
    lines.insert(chance.choice([0, len(lines), len(lines)]), "def upgrade():\n    pass\n")
    return head + "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(4))
def test_graphs_and_faults_are_alembics_own(seed, tmp_path):
    chance = random.Random(seed)
    for number in range(50):
        files = project(*random_scripts(chance))
        folder = write_files(tmp_path / str(number), files)
        rules = {one.rule for one in checked(files, select=("migration",)).findings} - {"migration/multiple-heads"}
        real = ScriptDirectory(folder / "migrations")
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("error", "Revision .* is present more than once")
                warnings.filterwarnings("ignore", "Revision .* is not present")
                scripts = list(real.walk_revisions())
        except Exception:
            assert len(rules) == 1, files
            continue
        history = history_of(files)
        assert rules == set(), files
        assert history.heads() == sorted(real.get_heads())
        assert {one.id: (one.parents, one.depends_on) for one in history.revisions.values()} == {
            one.revision: (one._versioned_down_revisions, one._resolved_dependencies) for one in scripts
        }


def test_a_legacy_file_takes_its_id_from_its_name():
    files = project() | {"migrations/versions/3adcc9.py": "down_revision = None\ndef upgrade(): ...\n"}
    assert list(history_of(files).revisions) == ["3adcc9"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("from ids import FIRST\nrevision = FIRST + '_b'\ndown_revision = None\n", "a_b"),
        ("from pathlib import Path\nrevision = Path(__file__).stem\ndown_revision = None\n", "0_step"),
        ("type Id = str\nrevision: Id = 'a'\ndown_revision = None\n", "a"),
    ],
)
def test_ids_that_take_some_working_out(text, name):
    assert list(history_of(project(text + "def upgrade(): ...\n") | {"ids.py": "FIRST = 'a'"}).revisions) == [name]


@pytest.mark.parametrize(
    "text",
    [
        "import os\nrevision = os.environ['ID']\ndown_revision = None\n",
        "import os\nrevision = 'b'\nif os.name == 'nt':\n    down_revision = 'x'\nelse:\n    down_revision = 'a'\n",
        "from base import *\n",
        "from base import revision, down_revision\n",
    ],
)
def test_what_only_running_would_tell_is_skipped_with_no_finding(text):
    report = checked(project(script("a"), text, script("c", "b")), select=("migration",))
    assert report.findings == []
    assert "migrations/versions/1_step.py" in [gap.what for gap in report.skipped]


@pytest.mark.parametrize(
    ("downgrade", "has_one"),
    [
        ("", False),
        ("def downgrade():\n    '''None.'''\n    # op.drop_table('t')\n    pass", False),
        ("def downgrade() -> None:\n    raise NotImplementedError", False),
        ("def downgrade():\n    print('cannot')\n    return", False),
        ("def downgrade():\n    op.drop_table('t')", True),
        ("def downgrade(): undo()", True),
        ("def downgrade():\n    run('''\nDROP TABLE t\n''')", True),
        ("downgrade = upgrade", True),
    ],
)
def test_whether_there_is_a_downgrade(downgrade, has_one):
    assert history_of(project(script("a") + downgrade)).revisions["a"].has_downgrade is has_one


def test_the_graph_alone_imports_no_reader_of_operations(tmp_path):
    write_files(tmp_path, project(script("a")))
    code = (
        "import sys; from gate.cli.main import run; code = run(['check']);"
        "print(code, [one for one in sys.modules if one.endswith(('.walker', 'sqlglot', 'alembic', 'migrations.sql'))"
        " and 'env_reads' not in one])"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, env={"PYTHONPATH": str(ROOT)}
    )
    assert done.stdout.splitlines()[-1] == "0 []"
