"""Whether a job's earlier commands and actions may have put a program on its PATH."""

import re
from collections.abc import Sequence

from policies.model.contents.programs import PYTHON_MANAGERS
from policies.model.repository import Model
from policies.model.runners import OF_NODE, OF_PYTHON
from policies.model.source import UNKNOWN
from policies.rules.ci._setup import PLAIN_PROGRAMS, Act, is_followed

# Other words by which a step may bring a program.
_BROUGHT_BY = {
    "kubectl": "kube|k8s|cloud-sdk|gcloud components|aks install",
    "envsubst": "gettext",
    "pnpm": "corepack",
    "yarn": "corepack|node",
    "gcloud": "cloud-sdk|cloud-cli",
    "flyctl": "fly",
    **dict.fromkeys(("python", "python3", "pip", "pip3"), "py|pip|aws"),
    **dict.fromkeys(("node", "npm", "npx"), "node|npm"),
}
_ONLY_MENTIONS = r"echo |sed |actions/setup-|(npm|pnpm|yarn) run "
_OPENS_PATH = (
    r"(?i)GITHUB_PATH|virtualenvs.create|activate-env|env activate|UV_PROJECT_ENV|setup-uv.* python-version="
    r"|pip-install=|run_install=|(pipx|uv tool) install \S*[./]( |$)"
)
_MANAGER = r"(sudo )?(apk|apt(-get)?|pipx|(python3? -m |uv )?pip3?|npm|yarn|pnpm|uv|poetry|go|corepack)( |$)"
_MOVES_FILES = r"(sudo )?(curl|wget|tar|unzip|mv|cp|install|rm|npx|python3? (manage\.py|--?[vV]))"
# System packages that bring no everyday program but their own.
_SMALL = "add|update|install|curl|wget|jq|git|gettext(-base)?|openssl|ca-certificates|kubectl|helm|docker(-cli)?|tar"


def may_bring(model: Model, earlier: Sequence[Act], program: str) -> bool:
    names = "|".join(filter(None, (re.escape(OF_PYTHON.get(program, program)), _BROUGHT_BY.get(program))))
    return any(
        (re.search(names, act.line, re.I) and not re.match(_ONLY_MENTIONS, act.line))
        or re.search(_OPENS_PATH, " ".join((act.step.reads, act.line, *act.step.env.values)))
        or _may_bring_unnamed(model, act, program)
        for act in earlier
    )


def _may_bring_unnamed(model: Model, act: Act, program: str) -> bool:
    if not (command := act.command):
        is_language = bool(re.match("actions/setup-", act.line)) and program not in (*OF_PYTHON, *OF_NODE, "pnpm")
        is_plain = act.is_plain_action or act.step.action in ("actions/checkout", "actions/download-artifact")
        return not is_plain or (is_language and bool(re.match("py|pip|node|np[mx]|go$|java", program)))
    if re.match(_MANAGER, act.line):
        return UNKNOWN in "".join(command.operands) or _may_install(model, act.line, command.operands[1:], program)
    if re.fullmatch(f"{PLAIN_PROGRAMS}|git|aws|az|gcloud", command.program) or is_followed(act):
        return False
    return not re.match(_MOVES_FILES, act.line) or bool(re.search(rf"bin\b|{UNKNOWN}", act.line))


def _may_install(model: Model, line: str, operands: Sequence[str], program: str) -> bool:
    if re.match("(sudo )?ap[kt]", line):
        return not all(re.fullmatch(_SMALL, name) for name in operands)
    if line.startswith("poetry "):  # which can turn its virtual environment off
        return bool(model.files.named("poetry.toml"))
    if not re.search(r"\bpip3? (install|sync)", line) or program not in (*OF_PYTHON, "aws", "az"):
        return False
    package = OF_PYTHON.get(program, program)
    named = [name for name in operands if name not in ("install", "pip", "wheel", "setuptools", *PYTHON_MANAGERS)]
    if package not in PYTHON_MANAGERS:
        return bool(named)
    # No library brings a manager in, so only the project's own lists can.
    lists = [found for found in model.packages if found.kind == "project"]
    listed = (one.name for found in lists for one in (*found.declared, *found.locked))
    may_be_listed = (
        not lists or any(found.unknown for found in lists) or any(re.search(rf"\b{package}\b", name) for name in listed)
    )
    return may_be_listed and any(re.fullmatch(r"[^=<>]*[./][^=<>]*", name) for name in named)
