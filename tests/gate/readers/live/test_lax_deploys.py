"""An unknown field under each `--validate`: offline, live, and by kubectl itself."""

import pytest

from tests.objects import plain, workload
from tests.support import workflow

STRAY = workload(replica=3)


@pytest.mark.parametrize(
    ("flags", "before", "severity"),
    [
        ("--validate=false", None, "warning"),
        ("--validate=warn", [], "warning"),
        ("--validate=ignore", ["--server-side"], "warning"),
        ("--validate=strict", None, "error"),
        ("--validate=false --server-side", None, "error"),
    ],
)
def test_it_blocks_where_kubectl_fails(stage, flags, before, severity):
    if before is not None:
        stage.apply(workload(), flags=before)
    stage.repository(STRAY, plain("ConfigMap", "settings"), files=workflow(f"kubectl apply {flags} -f k8s"))
    for done in (stage.check("--select", "admission"), stage.live("--select", "admission")):
        assert (done.code, done.rules) == (int(severity == "error"), [("admission/unknown-field", severity)])
    applied = stage.kubectl("apply", *flags.split(), "-f", "k8s", cwd=stage.folder)
    assert bool(applied.returncode) == (severity == "error")
