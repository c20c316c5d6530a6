"""Lays pasted blocks over the repository, and moves what is found in them back to the pasted text."""

import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gate.readers.dockerfile import has_dockerfile_name
from gate.readers.files import Files
from gate.readers.pasted import NO_BASE, Block
from gate.readers.reading import Reading, decode
from gate.workflows.doubts import ABOUT_ABSENCE
from policies.model.files import MANIFEST_SUFFIXES, FileIndex, join
from policies.model.shell import CHECKOUT, Place
from policies.model.source import Location, Text
from policies.model.spec import Spec
from policies.rule import Finding, Gap

if TYPE_CHECKING:
    from gate.workflows.pasted_revisions import PastedRevisions

_REVISION = r"(?ms)^(?:down_revision\b.*^)?def upgrade\(.*\bop\.|^down_revision\b|^(?:with )?op\.[a-z_]+\("
_DEPLOYS = r"(?s)\b(?:apply|create|replace)\b.* -(?:-file|-kust|R?[fk])|\bhelm\b.*\b(?:install|upgrade)\b"
# What a file lacks, when it is only a part of one.
_OF_PARTS = ("syntax/", "image/", *ABOUT_ABSENCE)

Blocks = Mapping[Text, Sequence[Block]]  # of each pasted text but a command


class Whereabouts(NamedTuple):
    project: str  # whose gate.yaml judges the text
    top: str  # the folder that the reply's paths start from
    folder: str  # where its commands run


def first_named(blocks: Blocks, top: str) -> str | None:
    return next((join(top, block.named) for found in blocks.values() for block in found if block.named), None)


class Pasting:
    def __init__(
        self, texts: Sequence[Text], blocks: Blocks, files: Files, spec: Spec, whereabouts: Whereabouts
    ) -> None:
        project, self._top, folder = whereabouts
        self._spec, self._project, self._files = spec, project, files
        self._index = FileIndex(files.paths, project)
        self._commands: list[Text] = []
        self._laid: dict[str, Block] = {}
        self._unread: list[Gap] = []
        self._scaffold: dict[str, bytes] = {}
        for text in texts:
            if text in blocks:
                self._take(text, blocks[text])
            else:
                self._commands.append(text)
        overlay = {path: block.text.value.encode(errors="replace") for path, block in self._laid.items()}
        # A command that deploys nothing is judged without reading the repository.
        deploys = any(re.search(_DEPLOYS, text.value) for text in self._commands)
        laid = files.overlaid(overlay | self._scaffold)
        self.reading = Reading(laid, spec, project, overlay, search=bool(overlay) or deploys)
        self.reading.texts |= {text.at.path: text for text in texts}
        self.reading.pasted = {*overlay, *(text.at.path for text in texts)}
        self.reading.fragments = {path for path, block in self._laid.items() if block.is_elided}
        self.reading.typed = [(text, Place(f"{CHECKOUT}/{folder}".rstrip("/"))) for text in self._commands]
        for path in (path for path, block in self._laid.items() if block.kind in ("js", "ts", "go")):
            self.reading.count("modules", path)
        self.reading.skipped += self._unread

    def restored(self, finding: Finding) -> Finding | None:
        """None for what is only wrong with a reply for being a reply."""
        if self._is_about_snippet(finding):
            return None
        return finding._replace(
            message=self._renamed(finding.message),
            fix=self._renamed(finding.fix),
            subject=self._renamed(finding.subject),
            locations=tuple(map(self.moved, finding.locations)),
        )

    def restored_gap(self, gap: Gap) -> Gap:
        if not (block := self._laid.get(gap.path)):
            return gap
        line = gap.what.removeprefix(gap.path + ":")
        at = self.moved(Location(gap.path, int(line) if line.isdigit() else 1))
        return Gap(f"{at.path}:{at.line}", gap.why, block.text.at.path)

    def source_of(self, path: str) -> str:
        return self.moved(Location(path)).path

    def _is_about_snippet(self, finding: Finding) -> bool:
        at = finding.locations[0]
        if not (block := self._laid.get(at.path)):
            # The file that a reply applies is most likely the manifest that it shows.
            shown = (one.text.at.path for one in self._laid.values() if one.kind == "manifest")
            return finding.rule == "kubectl/missing-file" and at.path in shown
        is_unbound = finding.rule in ("syntax/python", "code/missing-name") and len(finding.locations) == 1
        return (
            at.line < block.own_lines_from
            or (block.kind == "py" and is_unbound)
            or (block.is_elided and finding.rule.startswith(_OF_PARTS))
            or (block.is_part and "there is no job" in finding.message)
        )

    def _take(self, text: Text, blocks: Sequence[Block]) -> None:
        for block in blocks:
            start = Location(text.at.path, block.line_shift + 1, block.column_shift + 1)
            if block.kind == "shell":
                indented = block.text.value.replace("\n", "\n" + " " * block.column_shift)
                self._commands.append(Text(block.text.value, start, indented))
            elif block.kind == "py" and re.search(_REVISION, block.text.value):
                path, placed = self._revisions.placed(block, f"pasted_{len(self._laid) + 1}")
                self._laid[path], self._scaffold = placed, self._revisions.scaffold
            elif block.kind:
                path = self._path_for(block, text)
                self._laid[path] = self._with_includes(self._after_existing(block, path))
            if not block.kind or block.is_elided:
                why = "parts of this block are left out" if block.kind else "this block is of no kind that is checked"
                self._unread.append(Gap(f"{start.path}:{max(start.line, 1)}", why, start.path))

    @cached_property
    def _revisions(self) -> "PastedRevisions":
        from gate.workflows.pasted_revisions import PastedRevisions

        return PastedRevisions(Reading(self._files, self._spec, self._project))

    def _after_existing(self, block: Block, path: str) -> Block:
        """Code and requirements for a file that exists may be only what is to be added to it."""
        if block.kind not in ("py", "txt") or not self._index.is_file(path):
            return block
        above = decode(self._files.read(path), path).value + "\n"
        text, shift = block.text.rewritten(above + block.text.value), block.line_shift - above.count("\n")
        return block._replace(text=text, line_shift=shift, own_lines_from=above.count("\n") + 1)

    def _with_includes(self, block: Block) -> Block:
        """A GitLab job may extend the repository's templates, and use its stages."""
        has_pipeline = self._index.is_file(posixpath.join(self._project, ".gitlab-ci.yml"))
        if block.kind != "gitlab" or not has_pipeline or re.search(r"(?m)^include:", block.text.value):
            return block
        text = block.text.rewritten("include: .gitlab-ci.yml\n" + block.text.value)
        return block._replace(text=text, line_shift=block.line_shift - 1)

    def _path_for(self, block: Block, reply: Text) -> str:
        """Where the reply says, or else where its kind of file is kept here."""
        name = f"pasted_{len(self._laid) + 1}"
        named = block.named and join(self._top, block.named)
        if block.kind == "dockerfile":
            own = [path for path in self._index.under(self._project) if has_dockerfile_name(path)]
            is_whole = not block.text.value.startswith(NO_BASE) and not block.is_elided
            named = named if named and has_dockerfile_name(named) else own[0] if len(own) == 1 and is_whole else None
            name = f"Dockerfile.{name}"
        elif block.kind == "manifest":
            folder = posixpath.relpath(self._manifest_folder() or ".", self._project or ".")
            # A bare name is a file among the other manifests, unless the reply applies it where the user stands.
            if (
                block.named
                and "/" not in block.named
                and not re.search(rf"-f[ =]{re.escape(block.named)}", reply.value)
            ):
                named = join(self._project, f"{folder}/{block.named}")
            named = named if named and named.endswith(MANIFEST_SUFFIXES) else None
            name = f"{folder}/{name}.yaml"
        elif block.kind == "workflow":
            named = named if named and ".github/workflows/" in named else None
            name = f".github/workflows/{name}.yml"
        elif not (block.kind in ("py", "txt") and named and named.endswith(f".{block.kind}")):
            named, name = None, f"{name}.{'gitlab-ci.yml' if block.kind == 'gitlab' else block.kind}"
        return named if named and named not in self._laid else join(self._project, name) or name

    def _manifest_folder(self) -> str:
        """That of the only environment, if there is just one."""
        folders = Counter(
            named.text if self._index.is_folder(named.text) else posixpath.dirname(named.text)
            for environment in self._spec.environments.values()
            for named in environment.manifests
        )
        return folders.most_common(1)[0][0] if len(self._spec.environments) == 1 and folders else self._project

    def moved(self, at: Location) -> Location:
        if not (block := self._laid.get(at.path)):
            return at
        line, column = max(at.line + block.line_shift, 1), max(at.column + block.column_shift, 1)
        return at._replace(path=block.text.at.path, line=line, column=column)

    def _renamed(self, text: str) -> str:
        for path, block in self._laid.items():
            if "pasted" in path:
                text = text.replace(path, block.text.at.path)
        return text
