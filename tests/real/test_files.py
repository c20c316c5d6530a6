"""What the gate says will not start does not, and its twin does."""

import pytest

from tests.policies.rules.image.starting.support import reported, twins

START = 'CMD ["./start.sh"]'
SLEEPS = 'ALPINE | ALL | CMD ["sleep", "600"]'
IMAGES = [
    ("permission denied", f"ALPINE | ALL | {START}", {"start.sh«¦*»": "#!/bin/sh\n"}),
    ("no such file", f"ALPINE | ALL | {START}", {"start.sh*": "#!/bin/sh«\r¦»\n"}),
    ("no such file", f"ALPINE | ALL | {START}", {"start.sh*": "#!/bin/«ba¦»sh\n"}),
    ("exec format error", f"ALPINE | ALL | {START}", {"start.sh*": "«\ufeff¦»#!/bin/sh\n"}),
    ("exec format error", 'ALPINE | ALL | CMD «["./start.sh"]¦./start.sh»', {"start.sh*": "ls\n"}),
    ("permission denied", 'FROM alpine:3.20 | WORKDIR «/root¦/srv» | ALL | USER 7 | CMD ["./run.sh"]'),
    ("not found in $PATH", 'ALPINE | ALL | «¦ENV PATH=/srv:$PATH» | CMD ["run.sh"]'),
    ("not found", "ALPINE | CMD «['ls']¦ls»"),
    ("$TIME", 'ALPINE | ENV TIME=0 | CMD «["sleep", "$TIME"]¦sleep $TIME»'),
    ("source: not found", "DEBIAN | CMD «source¦.» /dev/null && echo"),
    ("No module named 'app'", 'PYTHON | COPY app «.¦app» | CMD ["python", "-m", "app.job"]', {"app/job.py": ""}),
]
PODS = [
    ("not found", SLEEPS, "command: [«¦sh, -c, »sleep 600]"),
    (
        "not found",
        SLEEPS.replace('CMD ["sleep", ', '«CMD ["sleep", ¦ENTRYPOINT ["sleep"] | CMD [»'),
        "args: [«--help¦'9'»]",
    ),
    ("invalid number", SLEEPS, "env: [{name: T, value: '600'}], command: [sleep, '«$T¦$(T)»']"),
    ("not found", SLEEPS, "readinessProbe: {exec: {command: [«curl¦ls»]}, periodSeconds: 1}"),
]


@pytest.mark.parametrize("case", IMAGES, ids=lambda case: case[1])
def test_the_image_does_not_start(engine, case):
    bad, good = twins(*case[1:])
    assert ([one.severity for one in reported(bad)], reported(good)) == (["error"], [])
    failed, passed = engine.run(bad), engine.run(good)
    assert failed.returncode != 0 and case[0] in failed.stdout
    assert passed.returncode == 0, passed.stdout


def test_the_container_does_not_become_ready(node):
    pairs = [twins(image, {}, container) for _, image, container in PODS]
    deployed = [[node.deploy(files) for files in pair] for pair in pairs]
    for (said, *_), (bad, good), (failed, passed) in zip(PODS, pairs, deployed, strict=True):
        assert ([one.severity for one in reported(bad)], reported(good)) == (["error"], [])
        assert passed.outcome() == "Ready"
        assert said in failed.outcome(patience=2)
