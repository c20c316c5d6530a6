"""Twins in one text: `«bad¦good»` marks where they differ."""

import re

from gate.readers.reading import Reading
from gate.workflows.model import read_model
from policies.model.spec import Spec
from policies.registry import load_rule, run_rule
from tests.stand_ins import PYTHON
from tests.support import as_bytes, in_memory

RULES = (
    *("image/command-form", "image/command-not-found", "image/unrunnable-script", "image/missing-code"),
    "wiring/container-command",
)
PROJECT = {
    "requirements.txt": "flask\ngunicorn\n",
    "app/__init__.py": "",
    "app/main.py": "import flask\n\napp = flask.Flask(__name__)\n",
    "hello.py": "print('hello')\n",
    "run.sh*": '#!/bin/sh\nset -e\nexec "$@"\n',
}
_SHORT = {
    "PYTHON": f"FROM {PYTHON}\nWORKDIR /srv",
    "FLASK": f"FROM {PYTHON}\nWORKDIR /srv\nCOPY requirements.txt .\nRUN pip install -r requirements.txt",
    "NODE": "FROM node:22-slim\nWORKDIR /srv",
    "ALPINE": "FROM alpine:3.20\nWORKDIR /srv",
    "DEBIAN": "FROM debian:bookworm-slim\nWORKDIR /srv",
    "GO": "FROM golang:1.23 AS build\nWORKDIR /src\nCOPY . .\nRUN CGO_ENABLED=0 go build -o /out/server .",
    "ALL": "COPY . .",
}


def twins(outline, beside=(), container=None):
    """The faulty repository and the correct one. ` | ` separates the Dockerfile's lines; `*` ends an executable."""
    files = {**PROJECT, "Dockerfile": outline, **dict(beside)}
    if container:
        files["k8s/web.yaml"] = (
            "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  restartPolicy: Never\n"
            f"  containers: [{{name: web, {'' if 'image:' in container else 'image: web:1, '}{container}}}]\n"
        )
    return [_twin(files, side) for side in (r"\1", r"\2")]


def _twin(files, side):
    def pick(text):
        return re.sub("(?s)«(.*?)¦(.*?)»", side, text)

    picked = {pick(path): pick(text) for path, text in files.items() if pick(path)}
    lines = filter(None, picked["Dockerfile"].split(" | "))
    picked["Dockerfile"] = "".join(_SHORT.get(line, line) + "\n" for line in lines)
    return {path: text.encode() for path, text in picked.items()}


def reported(files):
    contents = in_memory({path.removesuffix("*"): as_bytes(text) for path, text in files.items()})
    contents.is_executable = lambda path: path + "*" in files
    reading = Reading(contents, Spec())
    model = read_model(reading)
    assert reading.unverified == []
    return [finding for rule in RULES for finding in run_rule(load_rule(rule), model)]


def assert_twins(rule, words, *case):
    """`words` are in the message or the fix, and start with `?` for a warning."""
    bad, good = map(reported, twins(*case))
    assert [(one.rule, one.severity) for one in bad] == [(rule, "warning" if words[0] == "?" else "error")], bad
    assert words.lstrip("?") in f"{bad[0].message} {bad[0].fix}", bad
    assert good == [], good


def assert_silent(*case):
    found = reported(twins(*case)[0])
    assert found == [], found
