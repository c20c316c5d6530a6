"""What commands do with a language: run the project, or only install and run tools."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gate.readers.versions.projects import is_auxiliary
from gate.readers.versions.spellings import version_of
from policies.model.files import FileIndex
from policies.model.shell import Command
from policies.model.source import Value

# Each is matched against the start of a command, without its flags.
_RUNS = {
    "python": r"(?:pytest|py\.test|unittest|coverage run|tox|nox|hatch test|behave|alembic|django-admin|django|flask"
    r"|(?:\S*/)?manage\.py|uvicorn|gunicorn|celery|aerich|yoyo)(?: |$)",
    "node": r"(?:npm|pnpm|yarn)(?: run| run-script)? (?:test|t|build|start|migrate|db|e2e)\b"
    r"|(?:jest|vitest|mocha|ava|(?:next|nest|vite|ng|nuxt) build|webpack|prisma migrate|knex|typeorm)(?: |$)",
    "go": r"go (?:test|build|run|install)\b(?!.*@)|(?:gotestsum|goreleaser|ko)(?: |$)",
    "java": r"(?:mvnw?|gradlew?) .*\b(?:test|verify|package|install\w*|deploy|build|check|assemble"
    r"|\w*[jJ]ar|compile)\b",
}
_INSTALLS = {
    "python": r"(?:uv )?pip[\d.]* (?:install|sync|wheel) (?:.* )?(?:\.\S*|\S*requirements\S*\.txt)(?: |$)"
    r"|(?:poetry|pipenv|pdm|uv) (?:install|sync)\b",
    "node": r"npm (?:ci|install|i)$|(?:pnpm (?:install|i)|yarn(?: install)?)$",
    "go": r"go mod download",
    "java": r"(?:mvnw?|gradlew?) dependenc",
}
_TOOLS = (
    r"(?:ruff|black|flake8|pylint|mypy|pyright|isort|bandit|pre-commit|mkdocs|mike|sphinx\S*|yamllint|codespell|twine"
    r"|pip-audit|ansible\S*|checkov|cfn-lint|aws|sam|cdk|build|eslint|prettier|stylelint|commitlint|markdownlint\S*"
    r"|semantic-release|changeset|wrangler|vercel|netlify|firebase|serverless|golangci-lint|staticcheck|govulncheck"
    r"|gofmt|go (?:vet|fmt)"
    r"|(?:npm|pnpm|yarn)(?: run)? (?:lint|format|docs|audit|publish)\S*|(?:uv|poetry) build)(?: |$)"
)
# `tox -e lint`, `npm run build:docs`, `pip install -r docs/requirements.txt`.
_FOR_TOOLS = (
    r"(?:tox|nox|npm|pnpm|yarn|go run|go install|pip[\d.]*(?!.* requirements\.txt)|uv|poetry) "
    r".*\b(?:docs?|lint\w*|style|format\w*|mypy|ruff|flake8|typing|pre-commit|release|tools?)\b"
)
_OWN_PROGRAMS = {
    "python": r"python[\d.]*|pip[\d.x]*|uv|poetry|pipenv|pdm|tox|nox|hatch",
    "node": r"node|npm|pnpm|yarn|corepack",
    "go": r"go",
    "java": r"java|mvnw?|gradlew?",
}
_KUBECTL_URL = r"(?:dl\.k8s\.io|kubernetes-release)/(?:release/)?(v[^/]+)/bin/.*/kubectl(?:\.exe)?$"


def working(language: str, commands: Sequence[Command], files: FileIndex) -> list[Command]:
    """The commands that run the project; or those that install it, unless that is only for a tool's sake."""
    own = (command for command in commands if not _in_helper(command, files))
    lines = [(command, line) for command in own if not re.match(_FOR_TOOLS, line := _line(command))]
    runs = [
        command
        for command, line in lines
        if re.match(_RUNS[language], line) or _runs_own_code(language, command, files)
    ]
    installs = [command for command, line in lines if re.match(_INSTALLS[language], line) and "-g" not in command.args]
    return installs + runs if runs or not _runs_tools(commands) else []


def is_tooling(language: str, commands: Sequence[Command]) -> bool:
    """For commands that are not `working`: whether they show what else the language is there for."""
    return _runs_tools(commands) or any(re.fullmatch(_OWN_PROGRAMS[language], command.program) for command in commands)


def is_bound(language: str, commands: Sequence[Command], runs: bool = False) -> bool:
    """Whether a version outside the project's range stops these commands. `runs`: it runs the project afterwards."""
    lines = [_line(command) for command in commands]
    if language == "python":
        # uv fetches another Python for itself.
        if uses_uv(commands):
            return any(_variable(command, "UV_PYTHON_DOWNLOADS") in ("0", "never", "false") for command in commands)
        return runs or any(re.match(r"pip[\d.]* install (?:.* )?\.(?:\[|/? |/?$)|poetry install", x) for x in lines)
    if language == "go":
        return any(c.program == "go" and _variable(c, "GOTOOLCHAIN") in ("", "local") for c in commands)
    lenient = any({"--ignore-engines", "--force"} & set(command.args) for command in commands)
    return not lenient and any(re.match(_INSTALLS[language], line) for line in lines)


def uses_uv(commands: Sequence[Command]) -> bool:
    return any(
        _line(command).startswith(("uv sync", "uv venv")) or "uv run" in command.wrappers for command in commands
    )


def downloaded_kubectl(commands: Iterable[Command]) -> Iterator[Value]:
    for word in (word for command in commands if command.program in ("curl", "wget") for word in command.words):
        if "/kubectl" in word.text and (found := re.search(_KUBECTL_URL, word.text)):
            yield from (Value(version, word.at) for version in [version_of("kubectl", found[1])] if version)


def _in_helper(command: Command, files: FileIndex) -> bool:
    """Whether it runs in a folder such as `docs`."""
    folder = command.place.find(".", files)
    return bool(folder) and files.purpose(f"{folder}/_") != "test" and is_auxiliary(files, f"{folder}/_")


def _runs_own_code(language: str, command: Command, files: FileIndex) -> bool:
    """`python -m app.worker` or `node src/report.js`, but not a helper under `scripts/`."""
    if language not in ("python", "node") or not command.program.startswith(language) or not command.args:
        return False
    names = [command.args[0]]
    if command.args[0] == "-m":
        names = [
            module.replace(".", "/") + ending for module in command.args[1:2] for ending in (".py", "/__main__.py")
        ]
    paths = (command.place.find(name, files) for name in names)
    return any(path and "/" in path and not is_auxiliary(files, path) for path in paths)


def _runs_tools(commands: Sequence[Command]) -> bool:
    return any(re.match(_TOOLS, _line(command)) for command in commands)


def _line(command: Command) -> str:
    words = [command.program, *(arg for arg in command.args if not arg.startswith("-"))]
    return " ".join(words[1:] if command.program.startswith("python") and words[1:] else words)[:500]


def _variable(command: Command, name: str) -> str:
    value = command.env.values.get(name)
    return value.text if value and value.known else ""
