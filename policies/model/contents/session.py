"""One command, with the user and the variables that decide where it reads and writes."""

import posixpath

from policies.model.accounts import Account, Accounts
from policies.model.base_image import SYSTEM_PATH
from policies.model.contents.paths import canonical
from policies.model.contents.state import Contents, Install, Kind, Language
from policies.model.contents.tree import Entry
from policies.model.files import FileIndex
from policies.model.shell import Command
from policies.model.source import UNKNOWN


class Session:
    def __init__(self, contents: Contents, files: FileIndex, command: Command, accounts: Accounts, user: str) -> None:
        self.contents, self.files, self.command, self.accounts = contents, files, command, accounts
        self.tree = contents.tree  # as the command finds it
        self.account: Account = accounts.find(command.user or user)
        # gosu, su-exec, su and sudo all set HOME for the user that they change to.
        self.home = self.account.home if command.user else self.setting("HOME") or self.account.home

    def setting(self, *names: str) -> str:
        """The first of these variables that is set, by the env or by the tool's own `config` command."""
        given, base = self.command.env.values, self.contents.base
        found = (
            given[name].text if name in given else self.contents.settings.get(name) or (base and base.env.get(name))
            for name in names
        )
        return next(filter(None, found), "")

    def is_on(self, name: str) -> bool:
        return self.setting(name).lower() not in ("", "0", "false", "no", "off")

    def absolute(self, path: str) -> str:
        if path == "~" or path.startswith("~/"):
            path = self.home + path[1:]
        if not path.startswith(("/", UNKNOWN)):
            path = posixpath.join(self.command.place.cwd or UNKNOWN, path)
        return canonical(path).replace("//", "/")

    def folder(self, variable: str, default: str) -> str:
        return self.absolute(self.setting(variable) or default)

    @property
    def data_home(self) -> str:
        return self.folder("XDG_DATA_HOME", "~/.local/share")

    @property
    def user_base(self) -> str:
        return self.folder("PYTHONUSERBASE", "~/.local")

    @property
    def path(self) -> list[str]:
        """A wholly unknown entry is taken for the `$PATH` of the base image."""
        base = self.contents.base
        entries = self.setting("PATH").split(":")
        inherited = (base.env["PATH"] if base else SYSTEM_PATH).split(":")
        return [
            self.absolute(folder) for entry in entries for folder in (inherited if entry in ("", UNKNOWN) else [entry])
        ]

    def program(self, written: str) -> tuple[str, Entry]:
        """The file that is started by this name or path."""
        if "/" in written:
            return self.absolute(written), self.tree.find(self.absolute(written))
        return self.tree.which(written, self.path)

    def find(self, path: str) -> str | None:
        return self.command.place.find(path, self.files)

    def text(self, path: str) -> str | None:
        """Empty if there is no such file, and None if what it holds is not known."""
        entry = self.tree.find(self.absolute(path))
        return self.text_of(entry) if entry.is_present else ""

    def text_of(self, entry: Entry) -> str | None:
        """None unless the image holds the file just as the repository does."""
        found = self.files.checked_out(entry.source) if entry.kind == "file" and not entry.is_edited else None
        return found.data.decode(errors="replace") if found else None

    def install(self, language: Language, kind: Kind, *names: str) -> Install:
        return Install(self.command, self.account, language, kind, frozenset(names))
