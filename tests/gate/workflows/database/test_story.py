"""The bundled example of a half-applied migration."""

import os
import subprocess
import sys

from tests.support import ROOT


def test_alembic_succeeds_and_the_gate_blocks():
    folder = ROOT / "examples/half-applied"
    script = (folder / "run").read_text().replace("../../scripts/install\n", "")  # the tests are installed already
    env = {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])}
    done = subprocess.run(["sh", "-c", script, folder / "run"], env=env, capture_output=True, text=True, check=True)
    upgrade, current, verify = done.stdout.split("\n$ ")[1:]
    assert upgrade.endswith("(exit 0)\n") and "0002 (head)" in current
    assert "2 rows of `main.orders (customer_id)` have no parent" in verify
    assert "did not land: create index `customers_email_ix`" in verify
    assert "landed: add column `customers.merged_at`" in verify
    assert verify.endswith("(exit 1)\n")
