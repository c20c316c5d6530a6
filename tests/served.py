"""Small repositories that serve HTTP, for the tests of ports and paths."""

import json
from textwrap import dedent

FASTAPI = 'from fastapi import FastAPI\napp = FastAPI()\n@app.get("/healthz")\ndef health(): ...\n'
FLASK = 'import os\nfrom flask import Flask\napp = Flask(__name__)\n@app.route("/healthz")\ndef health(): return ""\n'
EXPRESS = 'const express = require("express");\nconst app = express();\napp.get("/healthz", (q, r) => r.end());\n'
UVICORN = "uvicorn main:app --host 0.0.0.0"


def image(command, files, more=""):
    """The base image goes by the files' language. A command with a `$` or a `&` is in shell form."""
    start = command if set(command) & set("$&") else json.dumps(command.split())
    if any(path.endswith(".go") for path in files):
        head, files = (
            "golang:1.23\nWORKDIR /app\nCOPY . .\nRUN go build -o /server .",
            {"go.mod": "module shop\n", **files},
        )
    else:
        head = (
            "python:3.12" if any(path.endswith(".py") for path in files) else "node:22"
        ) + "\nWORKDIR /app\nCOPY . ."
    return {"Dockerfile": f"FROM {head}\n{more}\nCMD {start}\n", **files}


def deployment(*containers, pod=""):
    """Each container is its fields in flow style. The first is `web`, with the image that the repository builds."""
    first, *others = containers or [""]
    own = ", ".join(filter(None, ("name: web, image: 'web:1'", first)))
    listed = "".join(f"        - {{{one}}}\n" for one in (own, *others))
    head = (
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {app: web}}\n"
    )
    head += "  template:\n    metadata: {labels: {app: web}}\n    spec:\n"
    return f"{head}      containers:\n{listed}      {pod}\n"


def service(ports, more=""):
    head = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
    return f"{head}spec: {{selector: {{app: web}}, ports: [{ports}], {more}}}\n"


def env(**values):
    return "env: " + json.dumps([{"name": name, "value": str(value)} for name, value in values.items()])


def go(body, rest="", imports=""):
    names = "".join(f'\t"{name}"\n' for name in f"flag fmt log net net/http os {imports}".split())
    return {"main.go": f"package main\n\nimport (\n{names})\n\n{dedent(rest)}\n\nfunc main() {{\n{dedent(body)}\n}}\n"}


def django(urls="", settings=""):
    setup = 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")\n'
    return {
        "manage.py": setup,
        "shop/__init__.py": "",
        "shop/wsgi.py": setup
        + "from django.core.wsgi import get_wsgi_application\napplication = get_wsgi_application()\n",
        "shop/settings.py": 'import os\nROOT_URLCONF = "shop.urls"\nALLOWED_HOSTS = ["*"]\nMIDDLEWARE = [\n'
        '"django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware"]\n' + settings,
        "shop/urls.py": "from django.contrib import admin\nfrom django.urls import include, path, re_path\n"
        f"def view(request): ...\nurlpatterns = [{urls}]\n",
    }
