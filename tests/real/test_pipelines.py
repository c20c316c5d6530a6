"""A GitLab job's script, run in its image."""

import json

import pytest

from tests.policies.rules.ci.pipelines import gitlab, verdict


@pytest.mark.parametrize(
    ("image", "shell", "fails"),
    [("alpine:3.20", "bash", True), ("alpine:3.20", "sh", False), ("debian:12", "bash", False)],
)
def test_a_script_for_a_shell_that_the_image_lacks(engine, image, shell, fails):
    script = f"#!/bin/{shell}\necho shipped\n"
    files = gitlab(deploy={"image": image, "script": ["./ship.sh"]}) | {"ship.sh": script}
    assert verdict("ci/missing-tool", files) == "error" * fails
    dockerfile = f"FROM {image}\nWORKDIR /builds\nCOPY ship.sh .\nCMD {json.dumps(['sh', '-c', './ship.sh'])}\n"
    ran = engine.run({"Dockerfile": dockerfile, "ship.sh*": script})
    assert (ran.returncode, "shipped" in ran.stdout) == ((127, False) if fails else (0, True))
