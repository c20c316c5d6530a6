"""Text in manifests that a deploy replaces on its way out."""

import re
from collections.abc import Iterator
from os.path import commonprefix

from policies.model.image_name import ImageName
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Value

_SUBSTITUTION = r"(?:^|[;\s])s([^\w\s\\])\^?((?:\\.|(?!\1).){4,}?)\$?\1((?:(?!\1).)*)"


def replaced_texts(model: Model) -> tuple[str, ...]:
    """Patterns for what `sed` replaces in the runs that deploy, and for the images that Kustomize is told to."""
    patterns: set[str] = set()
    for run in model.runs():
        deploys = any(command.program in ("kubectl", "helm") for command in run.commands)
        for command in run.commands:
            if command.program == "sed" and deploys:
                patterns.update(pattern for script in command.args for pattern in _sed_patterns(script))
            elif command.program == "kustomize":
                patterns.update(filter(None, (image_named(w.text.partition("=")[0]) for w in edited_images(command))))
    return tuple(sorted(patterns))


def _sed_patterns(script: str) -> Iterator[str]:
    """Plain text and one trailing `.*` are understood, and no other regular expression is run."""
    for found in re.finditer(_SUBSTITUTION, script):
        plain = re.sub(r"\\(.)", r"\1", found[2].removesuffix(".*"))
        if UNKNOWN not in plain and len(plain) > 3:
            kept = commonprefix((plain, found[3].replace("\\", "")))  # noqa: RUF071 - text, and no path
            yield f"(?<={re.escape(kept)}){re.escape(plain[len(kept) :])}" + ".*" * found[2].endswith(".*")


def edited_images(command: Command) -> tuple[Value, ...]:
    """Each `NAME=IMAGE`, or `IMAGE`, of `kustomize edit set image`."""
    return command.words[4:] if (command.program, *command.args[:3]) == ("kustomize", "edit", "set", "image") else ()


def image_named(image: str) -> str:
    """A pattern for the line of that image, with any registry and tag. Empty if its name is not known."""
    name = ImageName.parse(image).repository
    return "" if UNKNOWN in name else rf"\bimage: (?:\S+/)?{re.escape(name)}(?:[:@]\S*)?$"
