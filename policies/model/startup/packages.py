"""What an image's Python has installed, as far as a start depends on it."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

from policies.model.build_context import children
from policies.model.building.packaging import call_of
from policies.model.packages import normalise
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location
from policies.model.startup.defect import Attempt, Defect
from policies.model.supply import Supplies, Supply

_How = Literal["copy", "link", ""]
_FETCHES = {"uvx", "uv tool run", "pipx run", "pdm run", "hatch run", "conda run", "micromamba run"}
_IS_PACKAGE = rb"build-system|tool\.poetry|package = true"
_IS_NO_PACKAGE = rb"(?m)^package(-mode)?\s*=\s*false"
_HAS_MEMBERS = rb"tool\.uv\.workspace|workspace = true|\bpath ?= ?|file:"


class SitePackages:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._contents = attempt, attempt.session.contents
        self._image = next((one for one in attempt.model.packages if one.dockerfile == attempt.dockerfile.path), None)

    def lack(self, program: str, package: str, at: Location) -> Iterator[Defect]:
        if not self._image or any(one.name == package for one in (*self._image.declared, *self._image.locked)):
            return  # the usual case, which needs no table of dependencies
        attempt, supply = self._attempt, self._supply
        if not supply or supply.unread or package in supply.names or supply.provider(program) or self._is_unseen:
            return
        is_named = any(package in piece.install.names for piece in self._contents.pieces)
        is_fetched = _FETCHES.intersection(attempt.session.command.wrappers) or self._is_added_by_uv
        is_copied = any(path.endswith("/" + program) for path in self._contents.unseen)
        if is_named or is_fetched or is_copied or attempt.session.program(program)[1].is_present:
            return
        declared = (one for found in attempt.model.packages if found.kind == "project" for one in found.declared)
        folders = {posixpath.dirname(one.at.path) for one in supply.declared}
        left_out = (one.at for one in declared if one.name == package and posixpath.dirname(one.at.path) in folders)
        listing = (supply.declared or supply.locked or supply.sets)[-1].at.labelled("not in this list")
        places = (at, listing, *(one.labelled("the image does not install this") for one in left_out), supply.doubt)
        yield Defect("no-package", program, places, package, is_sure=not supply.doubt)

    def may_hold(self, module: str) -> bool:
        supply, roots, top = self._supply, self._attempt.model.code.roots, module.partition(".")[0]
        # uv.lock lists the project itself, whether or not it is installed.
        is_own = roots.holders(top) and any(found.name == normalise(top) for found in self._attempt.model.packages)
        if self._is_unseen or (supply and (supply.unread or (supply.provider(module) and not is_own))):
            return True
        if any(normalise(top) in piece.install.names for piece in self._contents.pieces):
            return True
        if not roots.holders(top):  # a slip, or another's package that the table does not know
            is_like_own = roots.holders(module.rpartition(".")[2]) or module.endswith(("wsgi", "asgi"))
            is_renamed = bool(self._project_installs) and any(found.name for found in self._attempt.model.packages)
            return (not is_like_own and (not supply or bool(supply.doubt))) or (is_renamed and "." not in module)
        sources = [path for root in roots.holders(top) if (path := roots.file(root, module))]
        if not sources and all(roots.file(root, top) for root in roots.holders(top)):
            return False
        # An editable install is only a link to the sources.
        has_sources = not sources or self._attempt.places_of(sources) or self._attempt.find(f"src/{top}").is_present
        return "copy" in self._project_installs or bool("link" in self._project_installs and has_sources)

    @cached_property
    def _is_unseen(self) -> bool:
        return self._contents.opaque or any(re.search("site-packages|venv", path) for path in self._contents.unseen)

    @cached_property
    def _is_added_by_uv(self) -> bool:
        """The options of `uv run` are not kept."""
        command = self._attempt.session.command
        found = self._attempt.model.files.checked_out(command.at.path) if "uv run" in command.wrappers else None
        return bool(found and b"--with" in found.data)

    @cached_property
    def _project_installs(self) -> set[_How]:
        """The ways in which the repository's own code is installed, so that it is found from any folder."""
        built = (command for stage in self._attempt.dockerfile.used for command in stage.commands)
        return set(map(self._how_installed, (*built, *self._attempt.startup.script.commands))) - {""}

    def _how_installed(self, command: Command) -> _How:
        call, files = call_of(command), self._attempt.model.files
        if (call.tool in ("uv", "poetry", "pdm") and call.verb in ("sync", "install")) or "uv run" in command.wrappers:
            settings = files.checked_out(command.place.find("pyproject.toml", files) or "")
            text = settings.data if settings else b"build-system"
            if re.search(_HAS_MEMBERS, text):
                return "copy"
            is_left_out = call.given.has("--no-root", "--no-install-project", "--no-self")
            if is_left_out or not re.search(_IS_PACKAGE, text) or re.search(_IS_NO_PACKAGE, text):
                return ""
            return "copy" if call.given.has("--no-editable") or "UV_NO_EDITABLE" in command.env.values else "link"
        if call.tool != "pip":
            return "copy" if call.verb in ("setup.py", "bundle") or call.tool == "pipenv" else ""
        is_local = any(re.match(rf"[.{UNKNOWN}]|.*(/|\.whl|\*)", word) for word in call.operands)
        lists = (command.place.find(name, files) for name in call.given.values("-r", "--requirement"))
        if is_local or any(path is None or self._lists_folder(path) for path in lists):
            return "copy"
        return "link" if call.given.has("-e", "--editable") else ""

    def _lists_folder(self, path: str) -> bool:
        """Whether this requirements file, or one beside it that it may include, names a folder."""
        files = self._attempt.model.files
        texts = filter(None, map(files.checked_out, {path, *children(files, posixpath.dirname(path), "*.txt")}))
        return any(re.search(rb"(?m)^(-e\s*|--editable.|\S+ ?@ ?)?(\.|/|file:)|^-e ", text.data) for text in texts)

    @cached_property
    def _supply(self) -> Supply | None:
        """Of every stage, and of every project that one of them holds."""
        model, dockerfile, image = self._attempt.model, self._attempt.dockerfile, self._image
        holds = tuple({source for stage in dockerfile.used for _, source in stage.place.mounts})
        return image and Supplies(model).in_image(image._replace(holds=holds), posixpath.join(dockerfile.context, "_"))
