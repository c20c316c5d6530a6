from functools import partial

from policies.rule import Example, Rule
from policies.rules.image._starting import findings

_DOCKERFILE = 'FROM python:3.12-slim\nWORKDIR /srv\nCOPY app %s\nCMD ["python", "-m", "app.main"]\n'

RULE = Rule(
    "image/missing-code",
    "error",
    "The module or file that an image's command loads is not where it looks",
    "Such as the target of uvicorn, gunicorn, Celery or `python -m`, the file of `node` or `python`, an npm script, "
    "Alembic's configuration and revisions, and the repository's own modules that any of these import. `COPY` takes "
    "the contents of a folder, and not the folder itself. A project that is installed is found from anywhere.",
    Example("Dockerfile", _DOCKERFILE % ".", _DOCKERFILE % "app", {"app/main.py": "print('started')\n"}),
    partial(findings, rule="missing-code"),
)
