"""Helpers for tests: repositories in memory, and real programs."""

import shutil
from pathlib import Path
from textwrap import dedent, indent

import pytest

from gate.readers.files import Files
from gate.readers.reading import Reading, decode
from gate.readers.spec import load_spec, read_spec
from gate.workflows.check import check_files
from gate.workflows.model import read_model
from gate.workflows.request import Request, Target
from policies.model.spec import Spec
from policies.registry import load_rule, run_rule
from policies.rule import Finding, Gap

ROOT = Path(__file__).parent.parent


def as_bytes(content):
    """Text is dedented and loses its leading newline, so a triple-quoted file starts at line 1."""
    return content if isinstance(content, bytes) else dedent(content).removeprefix("\n").encode()


def in_memory(contents):
    return Files(contents, contents.__getitem__)


def reading_of(files):
    contents = {path: as_bytes(content) for path, content in files.items()}
    spec = read_spec(load_spec(decode(contents["gate.yaml"], "gate.yaml"))) if "gate.yaml" in contents else Spec()
    return Reading(in_memory(contents), spec)


def model_of(files):
    reading = reading_of(files)
    model = read_model(reading)
    assert reading.unverified == []
    return model


def findings(rule, files):
    return [result for result in run_rule(load_rule(rule), model_of(files)) if isinstance(result, Finding)]


def gaps(rule, files):
    return [result for result in run_rule(load_rule(rule), model_of(files)) if isinstance(result, Gap)]


def checked(files, base=None, paths=(), pasted=None, **request):
    """The report of the whole `gate check`. `base` holds the base revision's files, and `pasted` a reply."""

    def in_tree(contents):
        return in_memory({path: as_bytes(content) for path, content in contents.items()})

    texts = [] if pasted is None else [decode(as_bytes(pasted), "reply.md")]
    target = Target("", in_tree(files), "", list(paths), texts, None)
    return check_files(Request(**request), target, None if base is None else in_tree(base))


def rules_of(found):
    return [finding.rule for finding in found]


def write_files(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(as_bytes(content))
    return folder


def places(finding):
    return [f"{location.path}:{location.line}" for location in finding.locations]


def workflow(*steps, job=""):
    """A repository with one GitHub job. A step is a script, or YAML if it starts with `- `. The first is on line 6."""
    texts = [dedent(step).strip() for step in steps]
    items = [text if text.startswith("- ") else "- run: |\n" + indent(text, "    ") for text in texts]
    head = "on: push\njobs:\n  deploy:\n    runs-on: ubuntu-latest\n    steps:\n"
    body = indent("\n".join(items), " " * 6) + "\n" + indent(dedent(job).strip(), " " * 4) + "\n"
    return {".github/workflows/deploy.yml": head + body}


def after_checkout(*steps, job=""):
    """As `workflow`, for steps that use the repository's files. The first is on line 7."""
    return workflow("- uses: actions/checkout@v4", *steps, job=job)


def program(name):
    """A real program, from where `scripts/install-tools` puts it or else from PATH. Without it, the test skips."""
    return shutil.which(name) or pytest.skip(f"{name} is not installed; run scripts/install-tools")
