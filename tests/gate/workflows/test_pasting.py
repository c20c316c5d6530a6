import pytest

from tests.support import checked, places

REPOSITORY = {"gate.yaml": "versions: {python: '3.11'}\nenv: {LEVEL: {one_of: [info]}}\npackages: {forbid: [aiohttp]}"}
BAD = "kubectl get pods --no-such-flag"
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n"
POD += "spec: {containers: [{name: a, env: [{name: LEVEL, value: x}], image: a}]}"


def found(reply, files=REPOSITORY):
    report = checked(files, pasted=reply)
    assert report.unverified == []
    return [(finding.rule, *finding.locations[0][:3]) for finding in report.findings]


@pytest.mark.parametrize(
    ("language", "block", "rule", "line", "column"),
    [
        ("bash", f"echo a\n{BAD}", "kubectl/unknown-flag", 2, 18),
        ("", BAD, "kubectl/unknown-flag", 1, 18),
        ("console", f"$ kubectl get pods\nNAME (it's\n$ {BAD}", "kubectl/unknown-flag", 3, 20),
        ("sh", f"kubectl logs <pod-name> -n <your namespace>\n{BAD}", "kubectl/unknown-flag", 2, 18),
        ("console", f"me@host:~$ {BAD}", "kubectl/unknown-flag", 1, 29),
        ("sh", f"$ kubectl get pods\n{BAD}", "kubectl/unknown-flag", 2, 18),
        ("1:4:k8s/a.yaml", POD, "env/value-shape", 4, 58),
        ("js", 'const key = process.env.JWT_SECRET || "change-me"', "secret/fallback", 1, 40),
        ("Dockerfile", "# syntax=docker/dockerfile:1\nFROM python:3.10", "version/pin-drift", 2, 13),
        ("dockerfile", f"RUN {BAD}", "kubectl/unknown-flag", 1, 22),
        ("yaml", POD, "env/value-shape", 4, 58),
        ("yml", f"jobs:\n  a:\n    runs-on: x\n    steps:\n      - run: {BAD}", "kubectl/unknown-flag", 5, 31),
        ("yaml", f"a:\n  runs-on: x\n  steps:\n    - run: {BAD}", "kubectl/unknown-flag", 4, 29),
        ("yaml", f"    - name: a\n      run: {BAD}", "kubectl/unknown-flag", 2, 29),
        ("yaml", f"a:\n  script:\n    - {BAD}", "kubectl/unknown-flag", 3, 24),
        ("make", f"a:\n\t{BAD}", "kubectl/unknown-flag", 2, 19),
        ("python", "import aiohttp\nundefined()", "code/forbidden-package", 1, 8),
    ],
)
def test_each_kind_of_block_is_judged_where_it_stands(language, block, rule, line, column):
    assert found(f"Try this:\n\n```{language}\n{block}\n```\n") == [(rule, "reply.md", line + 3, column)]


@pytest.mark.parametrize(
    "reply",
    [f"1. Run:\n   ```sh\n   {BAD}\n   ```\n", f"Run:\n>  ~~~sh\n>  {BAD}\n>  ~~~\n", f"Run:\n   ```sh\n   {BAD}"],
)
def test_fences_in_lists_and_quotes_or_left_open(reply):
    assert found(reply) == [("kubectl/unknown-flag", "reply.md", 3, 21)]


def test_only_the_pasted_texts_findings_are_given_and_it_cannot_waive_them():
    reply = f"```sh\n# gate: waive kubectl until 2999-01-01: trust me\n{BAD}\n```\n```yaml\n{POD}\n```\n"
    assert [at[1] for at in found(reply, {**REPOSITORY, "old.sh": BAD})] == ["reply.md", "reply.md"]


def test_a_block_takes_the_place_of_the_file_that_it_names():
    files = {"a/Dockerfile": "FROM python:3.11\n", "b/Dockerfile": "FROM python:3.11\n"}
    files["gate.yaml"] = "services: {b: {dockerfile: b/Dockerfile, versions: {python: '3.11'}}}"
    (finding,) = checked(files, pasted="In `b/Dockerfile`:\n```dockerfile\nFROM python:3.9\n```\n").findings
    assert places(finding) == ["reply.md:3", "gate.yaml:1"]


@pytest.mark.parametrize(
    "reply",
    [
        "No code here.\n",
        "```yaml\nreplicas: 2\n```\n",
        "```yaml\napiVersion: v1\nkind: Pod\n{{ if .a }}\n```",
        "```rust\nfn main() {}\n```\n",
    ],
)
def test_a_reply_with_nothing_to_judge_does_not_pass(reply):
    assert checked({"a.sh": "a\n"}, pasted=reply).verdict == "unverified"


SAVED = f"Save this as `pod.yaml`:\n```yaml\n{POD.replace('value: x', 'value: info')}\n```\n"


@pytest.mark.parametrize(
    ("reply", "skips"),
    [
        (SAVED + "```sh\nkubectl apply -f pod.yaml\n```", 0),
        ("```yaml\nship:\n  extends: .base\n  script: [app]\n```", 0),
        (SAVED + "```sh\nkubectl apply -f deployment.yaml\n```", 0),
        ("```sh\nkubectl apply -f path/to/your.yaml\nkubectl scale deploy/a --replicas=N\n```", 0),
        ("```yaml\nship:\n  needs: build\n  runs-on: a\n  steps: [{run: app}]\n```", 0),
        ("```sh\nkubectl logs <Your Pod Name>\n```", 0),
        ("```dockerfile\nFROM python:3.11\n...\nUSER app\n```", 1),
        ("```yaml\njobs:\n  a:\n    # ... existing config ...\n    steps:\n      - ...\n      - run: app\n```", 1),
        ("```sh\nls\n```\n```yaml\nmigrations:\n  enabled: true\n  script: migrate.sh\n```", 1),
        ("```sh\nls\n```\n```diff\n- a\n+ b\n```\n```\nsome output\n```", 1),
    ],
)
def test_an_ordinary_reply_passes_and_says_what_was_not_read(reply, skips):
    report = checked({**REPOSITORY, ".gitlab-ci.yml": ".base: {image: a}\n"}, pasted=reply)
    assert (report.findings, report.verdict, len(report.skipped)) == ([], "pass", skips)


def test_a_fence_within_a_markdown_fence():
    assert found(f"````markdown\nRun:\n```sh\n{BAD}\n```\n````") == [("kubectl/unknown-flag", "reply.md", 4, 18)]


def test_a_replys_files_add_to_the_repositorys_and_see_each_other():
    files = {"requirements.txt": "fastapi\n", "app.py": "import sanic\ndef old(): ...\n"}
    blocks = {
        "requirements.txt": "httpx",
        "app.py": "def new(): ...",
        "worker.py": "import httpx\nfrom app import new, old",
    }
    reply = "".join(f"`{name}`:\n```{name.partition('.')[2]}\n{text}\n```\n" for name, text in blocks.items())
    assert found(reply, files) == []
    assert found(reply.replace("new, old", "other"), files) == [("code/missing-name", "reply.md", 12, 17)]
