"""How a file is written, and whether production gets what is in it."""

import posixpath
import re
from typing import Literal

from assertions.placeholders import words_of
from policies.model.secret import Reach
from policies.patterns import lazy_pattern

# `other` is searched only for credentials that show what they are.
Syntax = Literal["code", "yaml", "settings", "terraform", "shell", "other"]

_SUFFIXES: dict[Syntax, str] = {
    "code": "py js jsx mjs cjs ts tsx mts cts go rs rb java kt kts scala groovy cs php ex exs swift dart c cc cpp lua",
    "yaml": "yaml yml",
    "settings": "env properties ini cfg conf cnf toml tpl service",
    "terraform": "tf tfvars hcl",
    "shell": "sh bash mk",
    "other": "json xml config pem key npmrc pypirc netrc gradle ps1 sql vue svelte html dockerfile",
}
_SYNTAX = {suffix: syntax for syntax, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_UNREAD = lazy_pattern(
    r"[.-](?:min|bundle|chunk|lock|pb|generated|gen|stories|d)\.\w+$|_pb2\w*\.py$|(?:^|/)(?:LICENSE|README|CHANGELOG)"
    r"|(?:^|/)(?:locales?|i18n|l10n|langs?|translations?|messages|mocks?|dist|\.yarn)/|(?:openapi|swagger)[^/]*$"
    r"|(?:^|/)(?:messages|strings|labels)[\w-]*\.properties$"
)
_JSON_SETTINGS = lazy_pattern(r"(?i)(?:settings|config|secret|credential|task-?def|parameters|production)[^/]*\.json$")
_SERVED_SETTINGS = lazy_pattern(r"(?:^|/)(?:application|bootstrap|appsettings|serverless|app|fly)\.\w+$")
_STARTS_OR_DEPLOYS = lazy_pattern(r"entrypoint|deploy|(?:^|/)(?:(?:pre)?start|release|rollout)\.sh$")
_DEVELOPMENT = (
    r"dev|devel|develop|development|devcontainer|local|localhost|test|tests|testing|tester|smoke|smoketest|e2e|ci|"
    r"debug|demo|mock|fake|example|examples|sample|samples|minikube|vscode|seed|seeds|seeder|seeders|factories|"
    r"fixtures|benchmark|benchmarks"
)
_DEVELOPMENT_FOLDER = (
    r"(?:^|/)_*(?:test[-_]?(?:util|helper|env|setup)|(?:tests|jest|fixtures)[-_]|local[-_](?:data|dev)|dev[-_](?:env|tools))"
    r"|[-_]fixtures(?:/|$)|(?:^|/)(?:api|db|http|unit)test(?:/|$)|(?:^|/)(?:envs?|env\.d|environments|overlays)/dev[-_]"
)
_RUN_BY_HAND = lazy_pattern(r"(?:^|/)(?:(?:scripts|tools|tooling|hack)/|manage\.py$)")
_RUNS_TESTS = ("noxfile.py", "toxfile.py")
_PRODUCTION = frozenset({"prod", "production", "prd", "live", "staging"})
_CI_FILE = lazy_pattern(
    r"(?:^|/)(?:\.github/|\.gitlab|\.circleci/|\.travis|\.drone|\.woodpecker|\.buildkite/)|-pipelines?\."
)


def syntax_of(path: str) -> Syntax | None:
    """None for a file that is not worth opening: binary, generated, minified, locked or translated."""
    name = posixpath.basename(path).lower()
    if _UNREAD.search(path):
        return None
    if name in ("pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg"):
        return "other"
    if name.startswith(".env") or _JSON_SETTINGS.search(path):
        return "settings"
    if name in ("makefile", "procfile", "entrypoint", "docker-entrypoint"):
        return "shell"
    if "." not in name or name.startswith(("dockerfile", "containerfile")):
        return "other"
    return _SYNTAX.get(name.rpartition(".")[2])


def is_production(path: str) -> bool:
    return not _PRODUCTION.isdisjoint(words_of(path))


def is_development(path: str) -> bool:
    """Whether the file's name, or a folder's, says that it is not for production."""
    folders, name = posixpath.split(path.lower())
    # In code, a longer name says what the module is about: `local_auth.py`, `ci_runner.go`. `dev/` may be a package.
    said = set(re.split(r"[._-]", name))
    if syntax_of(path) == "code":
        if not all(re.fullmatch(_DEVELOPMENT, word) for word in said - {"settings", "config", *_SYNTAX}):
            said -= {"local", "ci", "debug"}
        folders = re.sub(r"/(?:java|kotlin|scala)/.*", "", folders)
    said.update(folder.lstrip(".") for folder in folders.split("/"))
    is_said = re.search(_DEVELOPMENT_FOLDER, folders) or any(re.fullmatch(_DEVELOPMENT, word) for word in said)
    return name in _RUNS_TESTS or (bool(is_said) and not is_production(name))


def is_ci_file(path: str) -> bool:
    return bool(_CI_FILE.search(path))


def reach_of(path: str, syntax: Syntax) -> Reach:
    """As far as the path tells. `path` starts at the project's folder."""
    if is_ci_file(path):
        return "unknown"
    if is_development(path) or ("compose" in path and syntax == "yaml" and not is_production(path)):
        return "nowhere"
    if syntax == "code" and _RUN_BY_HAND.search(path) and not path.endswith((".yaml", ".yml", ".json")):
        return "unknown"
    if syntax in ("code", "terraform") or is_production(path) or _SERVED_SETTINGS.search(path):
        return "deployed"
    return "deployed" if syntax == "shell" and _STARTS_OR_DEPLOYS.search(path) else "unknown"
