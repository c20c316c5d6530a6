"""Ways of writing things that working projects have, each beside the fault that it resembles."""

import pytest

from tests.support import checked

IMAGE = {"Dockerfile": "FROM python:3.12\nCOPY agent.ini .env ./", "agent.ini": "", ".env": ""}
CALL = {"app/main.py": "print(unicode(1))"}


@pytest.mark.parametrize(
    ("beside", "working", "faulty"),
    [
        (
            {},
            {"values-production.yaml": "s: {S3_SECRET_KEY: secret_key}"},
            {"values-production.yaml": "S3_SECRET_KEY: changeme"},
        ),
        ({}, {"app/main.py": 'PATH_TOKEN = "@THIS."'}, {"app/main.py": 'SECRET_KEY = "change-this"'}),
        (IMAGE, {"agent.ini": "license_key=replace_me"}, {".env": "LICENSE_KEY=replace_me"}),
        (
            CALL,
            {"Dockerfile": "FROM alpine:3.15\nRUN apk add python2"},
            {"Dockerfile": "FROM alpine:3.15\nRUN apk add python3"},
        ),
        ({}, {"noxfile.py": 'JWT_SECRET = "change-this"'}, {"config.py": 'JWT_SECRET = "change-this"'}),
        (
            {},
            {"a.ts": 'if (!apiToken) { fail({apiToken: "insertToken"}) }'},
            {"a.ts": 'if (!apiToken) { apiToken = "insertToken" }'},
        ),
        ({}, {"testresources/main.py": "import os\nabsent()"}, {"resources/main.py": "import os\nabsent()"}),
    ],
)
def test_only_the_fault_blocks(beside, working, faulty):
    assert [checked(beside | files).verdict == "blocked" for files in (working, faulty)] == [False, True]
