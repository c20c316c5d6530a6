"""Nothing connects without `--fetch`, and with it nothing of the developer's changes."""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from gate.workflows.check import check
from gate.workflows.request import Request
from tests.gate.render.samples import NAMED, URL, archive, chart, config_map, document, reasons
from tests.loopback import serving
from tests.support import checked, program, write_files

SERVED = archive(chart("cache", name="cache", a=config_map(size="{{ .Values.size }}"), values="size: small"))
INDEX = {"apiVersion": "v1", "entries": {"cache": [{"name": "cache", "version": "1.0.0", "urls": ["cache.tgz"]}]}}


class Server(NamedTuple):
    url: str
    folder: Path
    requests: list[str]


def from_git(folder, asked):
    path, _, query = asked.path.partition("?")
    env = {"GIT_PROJECT_ROOT": str(folder), "GIT_HTTP_EXPORT_ALL": "1", "PATH": os.environ["PATH"]}
    env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": asked.method}
    env |= {"CONTENT_TYPE": asked.headers.get("Content-Type", "")}
    said = subprocess.run([program("git"), "http-backend"], env=env, input=asked.body, capture_output=True).stdout
    head, _, body = said.partition(b"\r\n\r\n")
    return head.decode().rpartition("Content-Type: ")[2].partition("\r")[0], body


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A chart repository, and git's own backend under `/git/`."""
    for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    requests, files = [], {"/index.yaml": json.dumps(INDEX).encode(), "/cache.tgz": SERVED}

    def answer(asked):
        requests.append(asked.path)
        is_git = asked.path.startswith("/git/")
        kind, body = from_git(tmp_path, asked) if is_git else ("text/plain", files.get(asked.path, b""))
        return 200 if body else 404, [("Content-Type", kind)], body

    with serving(answer) as url:
        yield Server(url, tmp_path, requests)


def without_and_with_fetch(server, files, verdict="unverified"):
    """The rule and the place of what is found once it is fetched."""
    root = write_files(server.folder / "repository", files)
    before = sorted(root.rglob("*"))
    report = check(Request([str(root)]))
    assert (report.verdict, server.requests) == (verdict, [])
    assert ["pass `--fetch`" in why for why in reasons((*report.unverified, *report.skipped))] == [True]
    report = check(Request([str(root)], fetch=True))
    assert (report.unverified, sorted(root.rglob("*")), (server.folder / "home").exists()) == ([], before, False)
    return [(found.rule, *found.locations[0][:2]) for found in report.findings]


def test_a_remote_base(server):
    base = write_files(server.folder / "git/base.git", {"k/kustomization.yaml": "resources: [a.yaml]"})
    write_files(base, {"k/a.yaml": config_map(size=1)})
    for words in ("init -b main", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"):
        subprocess.run([program("git"), *words.split()], cwd=base, check=True, capture_output=True)
    files = {"gate.yaml": "environments: {a: {kustomize: a}}"}
    files["a/kustomization.yaml"] = f"namespace: a\nresources:\n  - {server.url}/git/base.git//k?ref=main\n"
    assert without_and_with_fetch(server, files) == [("admission/wrong-type", "a/kustomization.yaml", 3)]


def test_a_charts_dependency_is_downloaded_once(server, helm):
    about = f"dependencies: [{{name: cache, version: ^1.0.0, repository: '{server.url}'}}]"
    files = {**NAMED, **chart(about=about), **chart("other", about=about), "prod.yaml": "cache:\n  size: 1\n"}
    report = checked(files, fetch=True)
    assert (report.checked["manifests"], server.requests) == (2, ["/index.yaml", "/cache.tgz"])
    server.requests.clear()
    files = {path: text for path, text in files.items() if not path.startswith("other/")}
    assert without_and_with_fetch(server, files) == [("admission/wrong-type", "prod.yaml", 2)]


def test_helm_charts_of_a_kustomization(server, helm):
    overlay = f"helmCharts:\n  - name: cache\n    repo: {server.url}\n    valuesInline: {{size: 1}}\n"
    files = {"gate.yaml": "environments: {a: {kustomize: a}}", "a/kustomization.yaml": overlay}
    assert without_and_with_fetch(server, files) == [("admission/wrong-type", "a/kustomization.yaml", 4)]


def test_the_chart_of_a_helm_release(server):
    source = document("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts", {"url": server.url})
    named = {"chart": "cache", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}
    release = document(
        "helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", {"chart": {"spec": named}, "values": {"size": 1}}
    )
    files = {"sources/a.yaml": source, "apps/a.yaml": release}
    assert without_and_with_fetch(server, files, "pass") == [("admission/wrong-type", "apps/a.yaml", 5)]


def test_the_chart_of_an_application_with_values_from_this_repository(server):
    served = {"repoURL": server.url, "chart": "cache", "helm": {"valueFiles": ["$values/prod.yaml"]}}
    spec = {"sources": [served, {"repoURL": URL, "ref": "values"}]}
    files = {"apps/a.yaml": document("argoproj.io/v1alpha1", "Application", "a", spec), "prod.yaml": "size: 1"}
    assert without_and_with_fetch(server, files, "pass") == [("admission/wrong-type", "prod.yaml", 1)]


def test_a_url_in_a_values_schema_is_never_fetched(server, helm):
    remote = {"$ref": f"{server.url}/a.json"}
    properties = {"a": remote, "b": {"oneOf": [remote, {"type": "string"}]}, "port": {"type": "integer"}}
    schema = json.dumps({"$schema": f"{server.url}/draft.json", "properties": properties})
    packed = archive({**chart("packed", name="packed"), "packed/values.schema.json": schema})
    files = {**NAMED, **chart(a=config_map()), "chart/values.schema.json": schema, "chart/charts/packed.tgz": packed}
    report = checked(files | {"prod.yaml": "a: 1\nb: b\nport: http\n"}, fetch=True)
    assert ([found.locations[0][:2] for found in report.findings], server.requests) == ([("prod.yaml", 3)], [])
    assert "parts of this schema" in reasons(report.skipped)[0]


def test_an_archive_that_helm_has_built_is_used_though_git_ignores_it(server):
    about = f"dependencies: [{{name: cache, version: 1.0.0, repository: '{server.url}'}}]"
    files = {**NAMED, **chart(about=about), ".gitignore": "*.tgz", "chart/charts/cache-1.0.0.tgz": SERVED}
    report = check(Request([str(write_files(server.folder / "repository", files))]))
    assert (report.verdict, report.checked["manifests"], server.requests) == ("pass", 1, [])


def test_a_download_that_fails_is_unverified(server):
    about = f"dependencies: [{{name: cache, version: 2.0.0, repository: '{server.url}'}}]"
    assert checked({**NAMED, **chart(about=about)}, fetch=True).verdict == "unverified"


def test_a_repository_that_the_developer_has_given_a_name(server, helm):
    listed = {"home/helm/repositories.yaml": f"repositories: [{{name: own, url: '{server.url}'}}]"}
    home = write_files(server.folder, listed) / "home"
    about = "dependencies: [{name: cache, version: 1.0.0, repository: '@own'}]"
    assert checked({**NAMED, **chart(about=about)}, fetch=True).checked["manifests"] == 1
    assert [path.name for path in home.rglob("*")] == ["helm", "repositories.yaml"]
