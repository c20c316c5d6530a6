"""What a GitHub runner carries from one step to the next: variables, outputs and the checkout."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from gate.readers.ci.blanks import Blanks
from gate.readers.reading import Reading
from policies.model.pipeline import Step
from policies.model.shell import CHECKOUT, Command, Place, Script
from policies.model.source import UNKNOWN, Location, Value

_FILES = {name: f"/\ufffbrunner/{name}" for name in ("GITHUB_ENV", "GITHUB_OUTPUT")}
# Actions that export no variable of the application's, going by their names.
_QUIET = r"^(actions|docker|github|codecov|azure|helm)/|setup|install|cache|log-?in|toolchain|lint|ssh-agent|tailscale"
_EXPORTING = r"env|secret|vault|doppler|1password|postgres|mysql|maria|mongo|redis|supabase|database|proxy"
_EXPORTS = {
    "aws-actions/configure-aws-credentials": "AWS_REGION AWS_DEFAULT_REGION AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY "
    "AWS_SESSION_TOKEN",
    "google-github-actions/auth": "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_PROJECT GCLOUD_PROJECT GCP_PROJECT "
    "CLOUDSDK_PROJECT CLOUDSDK_CORE_PROJECT",
    "google-github-actions/get-gke-credentials": "KUBECONFIG",
    "azure/k8s-set-context": "KUBECONFIG",
    "azure/aks-set-context": "KUBECONFIG",
}

# Programs that set no output of a step by themselves.
_PLAIN = (
    r"(echo|printf|cat|tee|date|git|cut|tr|sed|awk|grep|head|tail|sort|wc|jq|yq|basename|dirname|sha\d+sum|base64|ls"
    r"|pwd|mkdir|cp|mv|rm|sleep|curl|docker|kubectl|helm|kustomize|aws|gcloud|az|gh|pip3?"
    r"|poetry version|python3? -c|node -[pe])( |$)"
)


class Runner:
    def __init__(self, reading: Reading, workspace: Place, shell: str, is_open: bool, blanks: Blanks) -> None:
        self.reading, self.workspace, self.open, self.blanks = reading, workspace, is_open, blanks
        self.shell = shell  # the default one; empty when the runner's system is unknown
        self.exported: dict[str, Value] = {}
        self._tools: set[str] = set()
        self._sometimes: set[str] = set()  # exported by a step or a branch that this combination leaves out

    def own_variables(self, at: Location) -> dict[str, Value]:
        return {name: Value(path, at) for name, path in {**_FILES, "GITHUB_WORKSPACE": CHECKOUT}.items()}

    def after_action(self, step: Step, root: str) -> None:
        assert step.uses
        action, inputs = step.action, step.inputs
        self._tools.update(word.upper() for word in re.findall(r"[a-z]{2,}", action))
        if action == "actions/checkout":
            self._check_out(inputs, root)
        elif action in _EXPORTS:
            self.exported |= {name: Value(UNKNOWN, step.uses.at) for name in _EXPORTS[action].split()}
        elif not re.search(_QUIET, action) or re.search(_EXPORTING, action) or action.startswith("./"):
            self.open = True
        self.open |= any("exportVariable" in value.text for value in inputs.values())

    def after_script(self, script: Script, source: str, surely: bool) -> dict[str, Value]:
        """Takes up what the step wrote to `$GITHUB_ENV`, and gives its outputs."""
        for name, value in _settings(script, _FILES["GITHUB_ENV"]):
            if UNKNOWN in name:
                self.open = True
            else:
                self.exported[name] = value if surely else value._replace(text=UNKNOWN)
        writes = any(file == _FILES["GITHUB_ENV"] for file, _ in script.written)
        self.open |= ("GITHUB_ENV" in source and not writes) or any(map(self._may_export, script.commands))
        outputs = _settings(script, _FILES["GITHUB_OUTPUT"])
        return {name: value if surely else value._replace(text=UNKNOWN) for name, value in outputs}

    def shows_all_outputs(self, script: Script, source: str) -> bool:
        """Whether nothing but the script's own redirects can set an output."""
        followed = {call for command in script.commands for call in command.via}
        lines = (" ".join((one.program, *one.args)) for one in script.commands if one.at not in followed)
        is_written = any(file == _FILES["GITHUB_OUTPUT"] for file, _ in script.written)
        return (
            bool(script.commands)
            and (self.open or not script.env.open)
            and (is_written or "GITHUB_OUTPUT" not in source)
            and not any(UNKNOWN in file or "GITHUB_OUTPUT" in value.text for file, value in script.written)
            and all(re.match(_PLAIN, line) and not re.search("set-output|GITHUB_OUTPUT", line) for line in lines)
        )

    def may_have_set(self, name: str) -> bool:
        """A setup action exports its own tool's variables, as `GOROOT` or `UV_CACHE_DIR`."""
        return name.startswith((*self._tools, "VIRTUAL_ENV"))

    def is_exported_sometimes(self, name: str) -> bool:
        return name in self._sometimes

    def after_step(self, source: str) -> None:
        self._sometimes.update(names_echoed(source, "GITHUB_ENV"))

    def _check_out(self, inputs: Mapping[str, Value], root: str) -> None:
        folder = Place().absolute(inputs["path"].text) if "path" in inputs else CHECKOUT
        is_foreign = "repository" in inputs and inputs["repository"].known
        if folder is None or (is_foreign and folder == CHECKOUT):
            self.workspace = Place(mounts=())
        elif not is_foreign:
            self.workspace = Place(mounts=(*self.workspace.mounts, (folder, root)))

    def _may_export(self, command: Command) -> bool:
        """Whether a program in another language is given the file, or names it."""
        if command.program not in ("tee", "cat") and any("GITHUB_ENV" in arg for arg in command.args):
            return True
        files = (command.place.find(word.text, self.reading.index) for word in command.words[:3])
        programs = (path for path in files if path and posixpath.splitext(path)[1] not in (".sh", ".bash"))
        texts = (self.reading.peek(path) for path in programs if self.reading.index.is_file(path))
        return any(text and "GITHUB_ENV" in text.value for text in texts)


def names_echoed(source: str, file: str) -> list[str]:
    """Those that a script's text writes to the file, whether or not that line is reached."""
    lines = (line for line in source.splitlines() if file in line or (file in source and ">" not in line))
    return [name for line in lines for name in re.findall(r"""echo ["']?([\w-]+)(?:=|<<)""", line)]


def _settings(script: Script, file: str) -> Iterator[tuple[str, Value]]:
    """The `NAME=value` lines and `NAME<<END` blocks that were written to a file."""
    end = None
    for written in (value for target, value in script.written if target == file):
        for line in filter(None, written.text.splitlines()):
            name, sign, text = re.match(r"([^=<]*)(=|<<|)(.*)", line).groups()  # type: ignore[union-attr]
            if end is not None:
                end = None if line == end else end
            elif sign or UNKNOWN in name:
                end = text if sign == "<<" else None
                yield name, Value(text if sign == "=" and not written.splits else UNKNOWN, written.at)
