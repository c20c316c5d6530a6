"""Small services in several frameworks, and the ways of deploying them."""

import json

from policies.registry import load_rule, rule_ids, run_rule
from tests.support import model_of

SERVICE = "services: {shop: {image: example.com/shop, dockerfile: Dockerfile}}\n"
DSN = "postgresql://db/shop"
READ = 'import os\nDSN = os.environ["PG_DSN"]\n'
ALEMBIC = {"alembic.ini": "[alembic]\nscript_location = migrations\n", "migrations/env.py": READ}
MANAGE = """
    import os, sys
    def main():
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    if __name__ == "__main__":
        main()
    """
PRISMA = {"prisma/schema.prisma": 'datasource db {\n  provider = "postgresql"\n  url = env("PG_DSN")\n}\n'}


def reported(files):
    """The findings of the whole group, so that a test also shows that one cause gives one finding."""
    model = model_of(files)
    return [found for rule in rule_ids() if rule.startswith("env/") for found in run_rule(load_rule(rule), model)]


def verdicts(files):
    return ", ".join(f"{found.severity} {found.rule.removeprefix('env/')}" for found in reported(files))


def pod(env=(), container="", spec="", metadata=""):
    """The container's name is on line 6, and its variables start on line 9."""
    entries = "".join(f"\n        - {json.dumps({'name': name, 'value': text})}" for name, text in dict(env).items())
    return (
        f"apiVersion: v1\nkind: Pod\nmetadata: {{name: shop, {metadata}}}\nspec:\n  containers:\n    - name: web\n"
        f"      image: example.com/shop:1\n      env:{entries}\n      {container}\n  {spec}\n"
    )


def deployed(files, command="python main.py", env=(), build="", spec="", **settings):
    return {
        "gate.yaml": SERVICE + spec,
        "Dockerfile": f"FROM debian\nWORKDIR /app\nCOPY . .\n{build}\nCMD {json.dumps(command.split())}\n",
        "k8s/pod.yaml": pod(env, **settings),
        **files,
    }


def kube(kind, name, fields):
    return f"apiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}}}\n{fields}\n"
