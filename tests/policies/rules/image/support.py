"""A small Flask service, and Dockerfiles for it in a few lines."""

from tests.support import findings

RULES = ("image/user-install-unreachable", "image/install-left-behind")
PYTHON = "FROM python:3.11-slim-bookworm"
PROJECT = {
    "requirements.txt": "flask\ngunicorn\n",
    "requirements-dev.txt": "cowsay\n",
    "shop.py": "import flask\n\napp = flask.Flask(__name__)\n",
    "plain.py": "import json\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\ndependencies = ["flask", "gunicorn"]\n',
    "drop.sh": '#!/bin/sh\nset -e\nexec gosu app "$@"\n',
}
_SHORT = {
    "START": PYTHON + "\nWORKDIR /srv\nCOPY . .",
    "BUILD": PYTHON + " AS build\nWORKDIR /srv\nCOPY . .",
    "ADDUSER": "RUN useradd --create-home --uid 10001 app",
    "SERVE": 'CMD ["gunicorn", "--check-config", "shop:app"]',
    "PYTHON": 'CMD ["python", "shop.py"]',
}


def dockerfile(outline):
    """Instructions are separated by ` | `. A word of `_SHORT` stands for its lines."""
    return "\n".join(_SHORT.get(line, line) for line in outline.split(" | ")) + "\n"


def reported(outline, **beside):
    files = {**PROJECT, "Dockerfile": dockerfile(outline), **beside}
    return [finding for rule in RULES for finding in findings(rule, files)]


def first_line(outline, finding):
    """The text of the line that the finding says to change."""
    return dockerfile(outline).splitlines()[finding.locations[0].line - 1]
