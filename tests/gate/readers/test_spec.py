import re

import pytest

from gate.errors import UsageError
from tests.support import ROOT, checked, reading_of


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: {python: '3'}", r"gate.yaml:1:1: .*no key `version`. Did you mean `versions`\?"),
        ("services:\n  web:\n    dockerfle: D", r"gate.yaml:3:5: .*Did you mean `dockerfile`\?"),
        ("versions: {python: latest}", "`latest` is neither a version"),
        ("versions: {python: '>=4,<3'}", "allows no version"),
        ("env: {A: {type: integer}}", "one of string, int|Did you mean `int`"),
        ("env: {A: {pattern: '('}}", "not a regular expression"),
        ("environments: {a: {manifests: [../k8s]}}", "outside the repository"),
        ("waivers: [{rule: ci, reason: x, until: soon}]", "must be a date"),
        ("waivers: [{rule: ci, until: 2030-01-01}]", "lacks `reason`"),
        ("rules: {ci/masked-failures: off}", r"Did you mean `ci/masked-failure`\?"),
        ("env: {}\nenv: {}", "gate.yaml:2:1: the key `env` is given twice"),
        ("- a", "Make it a mapping"),
        ("a: [", "gate.yaml:1:"),
    ],
)
def test_an_invalid_spec_names_its_line_and_cause(text, message):
    with pytest.raises(UsageError, match=message):
        checked({"gate.yaml": text + "\n"})


def test_a_version_is_text_as_typed():
    assert reading_of({"gate.yaml": "versions: {python: 3.10}\n"}).spec.versions["python"].text == "3.10"


@pytest.mark.parametrize("text", ["", "# nothing yet\n", "env:\nservices:\n"])
def test_an_empty_spec_is_valid(text):
    assert checked({"gate.yaml": text, "run.sh": "echo a\n"}).verdict == "pass"


def test_the_manuals_example_is_valid():
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/spec.md").read_text(), re.S)[1]
    assert list(reading_of({"gate.yaml": example}).spec.environments) == ["production", "staging"]
