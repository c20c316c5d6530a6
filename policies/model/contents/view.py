"""An image's files at any step of its build, and as a container's commands go on to change them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from policies.model.contents.replay import perform, replay
from policies.model.contents.session import Session
from policies.model.contents.tree import Change, Tree
from policies.model.files import FileIndex
from policies.model.image import Copy, Dockerfile, Execution, Stage
from policies.model.shell import Command


class ImageFiles:
    def __init__(self, dockerfile: Dockerfile, files: FileIndex) -> None:
        self.dockerfile, self._files = dockerfile, files
        self.stages, self._moments = replay(dockerfile, files)

    def at_end(self, stage: Stage | None = None) -> Tree:
        return self.stages[(stage or self.dockerfile.final).number].tree

    def before(self, step: Copy | Execution | Command) -> Tree:
        """A command of a `RUN` also sees that line's mounts, and what its earlier commands did."""
        return self._moments[id(step)]

    def running(self, commands: Sequence[Command], user: str, mounts: Sequence[Change] = ()) -> Iterator[Session]:
        """Each command of a container, with `session.tree` as the earlier ones have left it."""
        final = self.dockerfile.final
        contents = self.stages[final.number].copy()
        contents.tree = contents.tree.after(mounts)
        for command in commands:
            yield (session := Session(contents, self._files, command, final.accounts, user))
            if command is not commands[-1]:
                perform(session, commands)


def image_files(dockerfile: Dockerfile, files: FileIndex) -> ImageFiles:
    """Worked out once for all the rules."""
    known = _known(files)
    if id(dockerfile) not in known:
        known[id(dockerfile)] = ImageFiles(dockerfile, files)
    return known[id(dockerfile)]


@lru_cache(maxsize=1)
def _known(files: FileIndex) -> dict[int, ImageFiles]:
    return {}
