"""Builds that fail, each written together with its nearest correct twin as `[[bad => good]]`."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from policies.registry import load_rule, run_rule
from tests.policies.rules.image.support import dockerfile
from tests.support import model_of, workflow

BUILD_RULES = (
    *("missing-source", "unknown-stage", "never-made", "empty-argument", "missing-program", "needs-root"),
    *("unknown-account", "not-copied", "omitted-tool", "stale-lock", "refused-command", "baked-secret"),
)
SLIM, ALPINE, NODE = "FROM python:3.12-slim | WORKDIR /app", "FROM alpine:3.20", "FROM node:22-slim | WORKDIR /app"
GO = "FROM golang:1.23 AS build | WORKDIR /src"
PROJECTS = {
    "requirements.txt": "flask\n",
    "app/main.py": "",
    "start.sh": "#!/bin/sh\n",
    "README.md": "",
    "pyproject.toml": '[project]\nname = "app"\nreadme = "README.md"\n'
    '[build-system]\nbuild-backend = "hatchling.build"\n',
    "uv.lock": "",
    "package.json": '{"scripts": {"build": "tsc"}, "devDependencies": {"typescript": "5", "husky": "9"}}',
    "package-lock.json": "{}",
    "tsconfig.json": '{"compilerOptions": {"outDir": "dist"}}',
    "src/index.ts": "",
    "go.mod": "module shop\n\nrequire github.com/lib/pq v1.10.9\n",
    "go.sum": "",
    "cmd/server/main.go": "package main\n",
}


def ci(*steps):
    return workflow("- uses: actions/checkout@v4", *steps)


class Twins(NamedTuple):
    outline: str
    says: str = ""  # part of the message or of the fix
    beside: Mapping[str, str | None] = {}
    severity: str = "error"
    path: str = "Dockerfile"

    def files(self, is_good):
        files = {**PROJECTS, self.path: dockerfile(self.outline), **self.beside}
        return {
            path: re.sub(
                r"\[\[(?!package)(.*?) ?=> ?(.*?)(?<!package)\]\]", r"\2" if is_good else r"\1", text, flags=re.S
            )
            for path, text in files.items()
            if text is not None
        }

    def found(self, is_good=False):
        model = model_of(self.files(is_good))
        return [finding for rule in BUILD_RULES for finding in run_rule(load_rule(f"image/{rule}"), model)]

    def check(self, rule):
        found = self.found()
        assert [(one.rule, one.severity) for one in found] == [(rule, self.severity)], found
        assert self.says in f"{found[0].message} {found[0].fix}"
        assert self.found(is_good=True) == []
