"""Follows the instructions of each stage to the image that it leaves."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import partial

from gate.readers.dockerfile.grammar import check_instruction, mount_options
from gate.readers.dockerfile.layout import placed
from gate.readers.dockerfile.parser import Instruction, Parsed, Refused, heredoc_marker
from gate.readers.dockerfile.scope import Scope
from gate.readers.reading import Reading
from gate.readers.shell import read_command, read_script
from policies.model.base_image import SYSTEM_PATH, base_accounts, base_image
from policies.model.build_context import Context
from policies.model.files import parents
from policies.model.image import Copy, Execution, Launch, Mount, Stage, Workdir
from policies.model.shell import Command, Mask, Place, Script
from policies.model.source import UNKNOWN, Env, Text, Value

_SYSTEM_FOLDERS = (*SYSTEM_PATH.split(":"), "/etc", "/home", "/opt", "/root", "/srv", "/tmp", "/usr/src", "/var")


def read_stages(reading: Reading, parsed: Parsed, context: Context, given: Mapping[str, Value]) -> tuple[Stage, ...]:
    outer = Scope.outermost(parsed.escape, given)
    builders: list[_Builder] = []
    for instruction in parsed.instructions:
        if instruction.keyword == "FROM":
            builders.append(_Builder(reading, context, outer, tuple(builders), instruction))
        elif builders:
            builders[-1].follow(instruction)
        else:
            outer.declare(instruction, outer)
    return tuple(builder.finished() for builder in builders)


class _Builder:
    def __init__(
        self, reading: Reading, context: Context, outer: Scope, earlier: Sequence["_Builder"], opening: Instruction
    ) -> None:
        self._reading, self._context, self._outer, self._earlier = reading, context, outer, earlier
        self._steps: list[Copy | Execution] = []
        self._triggers: list[Instruction] = []
        self._has_own_cmd = False
        base = outer.expand(opening.args[0])
        used = [outer.values[name] for name in re.findall(r"\$\{?(\w+)", opening.args[0].text) if name in outer.values]
        if not base.text or base.text.endswith(":") or ":-" in base.text or base.text[0] in "/:":
            if not used:
                fix = "Declare its variables with `ARG` above the first `FROM`."
                raise Refused("the base image's name or tag is empty here", fix, base.at)
            # An empty default leaves it to the build.
            base = base._replace(text=re.sub(r"^$|^(?=[/:])|(?<=:)(?=-|$)", UNKNOWN, base.text))
        name = opening.args[2].text.lower() if opening.args[1:] else ""
        if parent := self._named(base.text):
            self._scope: Scope = parent._scope.child()
            self._shell: tuple[str, ...] = parent._shell
            self._folders: set[str] = set(parent._folders)
            self._stage: Stage = parent._stage._replace(name=name, at=opening.at, parent=parent._stage.number)
        else:
            known = base_image(base.text)
            self._scope = outer.stage(known.env if known and known.is_exact else None)
            is_windows = any(mark in base.text for mark in ("windows", "nanoserver", "servercore"))
            self._shell = ("cmd",) if is_windows else ("sh",)
            self._folders = set(_SYSTEM_FOLDERS)
            user = Value(known.user, base.at) if known and known.user else None
            place = Place(known.workdir if known and known.workdir != UNKNOWN else "/", ())
            self._stage = Stage(name, opening.at, base, Env(), place, user, accounts=base_accounts(base.text))
            self._stage = self._stage._replace(base_from=tuple(one for one in used if one.at.path != base.at.path))
        self._stage = self._stage._replace(number=len(earlier), workdirs=())
        for trigger in parent._triggers if parent else ():
            check_instruction(trigger)
            self.follow(trigger)

    def finished(self) -> Stage:
        return self._stage._replace(
            env=Env(self._scope.env, open=False),
            variables=self._scope.own,
            arguments=self._scope.arguments,
            env_written=self._scope.written,
            steps=tuple(self._steps),
            commands=tuple(command for step in self._steps if isinstance(step, Execution) for command in step.commands),
        )

    def follow(self, instruction: Instruction) -> None:
        stage, scope = self._stage, self._scope
        match instruction.keyword:
            case "ARG":
                scope.declare(instruction, self._outer)
            case "ENV":
                scope.assign(instruction)
            case "USER":
                self._stage = stage._replace(user=scope.expand(instruction.args[0]))
            case "WORKDIR":
                folder = self._absolute(scope.expand(instruction.args[0]).text)
                self._made(folder)
                workdir = Workdir(instruction.at, folder, stage.user.text if stage.user else "", len(self._steps))
                stage = stage._replace(workdirs=(*stage.workdirs, workdir))
                self._stage = stage._replace(place=stage.place._replace(cwd=None if UNKNOWN in folder else folder))
            case "SHELL":
                self._shell = tuple(word.text for word in instruction.args)
            case "CMD":
                self._stage, self._has_own_cmd = stage._replace(cmd=_launch(instruction, self._shell)), True
            case "ENTRYPOINT":
                cmd = stage.cmd if self._has_own_cmd else None
                self._stage = stage._replace(entrypoint=_launch(instruction, self._shell), cmd=cmd)
            case "HEALTHCHECK":
                rest = instruction.rest
                check = instruction._replace(args=instruction.args[1:], rest=rest.part(len("CMD"), len(rest.value)))
                self._stage = stage._replace(healthcheck=_launch(check, self._shell))
            case "COPY" | "ADD":
                self._copy(instruction)
            case "RUN":
                self._run(instruction)
            case "ONBUILD" if instruction.trigger:
                self._triggers.append(instruction.trigger)
            case "VOLUME":
                named = (self._absolute(scope.expand(word).text) for word in instruction.args)
                self._stage = stage._replace(volumes=(*stage.volumes, *named))
            case "EXPOSE":
                self._stage = stage._replace(exposed=(*stage.exposed, *map(scope.expand, instruction.args)))
            case "LABEL" | "STOPSIGNAL":
                for word in instruction.args:
                    scope.expand(word)  # only to refuse an unclosed quote

    def _named(self, name: str) -> "_Builder | None":
        return next((other for other in reversed(self._earlier) if other._stage.name == name.lower()), None)

    def _absolute(self, path: str) -> str:
        if path.startswith(UNKNOWN):
            return path
        return posixpath.normpath(posixpath.join(self._stage.place.cwd or UNKNOWN, path)).replace("//", "/")

    def _made(self, folder: str) -> None:
        self._folders.update((folder, *parents(folder)))

    def _transfer(self, copy: Copy, origin: str) -> tuple[Copy, tuple[tuple[str, str], ...]]:
        """Ties a copy to what its `--from` names, and gives the mounts that it adds."""
        if not origin:
            return copy, tuple(placed(copy, self._context, None))
        numbered = {str(number): other for number, other in enumerate(self._earlier)}
        other = numbered.get(origin) or self._named(origin)
        sources = tuple(posixpath.normpath("/" + source.lstrip("/")) for source in copy.sources)
        if not other:
            return copy._replace(sources=sources, image=origin), ()
        copy = copy._replace(sources=sources, stage=other._stage.number)
        return copy, tuple(placed(copy, self._context, other._stage.place))

    def _copy(self, instruction: Instruction) -> None:
        words = [word for word in instruction.args if instruction.is_json or not heredoc_marker(word.text)]
        *sources, written = (self._scope.expand(word).text for word in words)
        destination = self._absolute(written)
        if posixpath.basename(written) in ("", ".") or destination in self._folders or len(instruction.args) > 2:
            self._made(destination)
            destination = destination.rstrip("/") + "/"
        origin, owner, mode = (
            "".join(self._scope.expand(flag).text for flag in instruction.flag(name))
            for name in ("from", "chown", "chmod")
        )
        switches = {flag.text.removesuffix("=true") for flag in instruction.flags}
        copy = Copy(instruction.at, tuple(sources), destination, owner=owner, mode=mode)
        copy = copy._replace(keeps_parents="--parents" in switches, is_linked="--link" in switches)
        copy = copy._replace(written=tuple(words[:-1]), origin=next(iter(instruction.flag("from")), None))
        copy, mounts = self._transfer(copy._replace(accounts=self._stage.accounts), origin)
        self._folders.update(target for target, path in mounts if self._context.files.is_folder(path))
        self._steps.append(copy)
        place, accounts = self._stage.place, self._stage.accounts
        if any(copy.landing(source, is_folder=False) in ("/etc", "/etc/passwd") for source in sources):
            accounts = accounts._replace(complete=False)
        self._stage = self._stage._replace(place=place._replace(mounts=(*place.mounts, *mounts)), accounts=accounts)

    def _run(self, instruction: Instruction) -> None:
        place, values, mounts = self._stage.place, {**self._implied_env(), **self._scope.values}, []
        for flag in instruction.flag("mount"):
            options = mount_options(self._scope.expand(flag))
            if "env" in options:
                values[options["env"]] = Value(UNKNOWN, flag.at)
            if "target" not in options:
                continue
            view = Copy(flag.at, (options.get("source", "."),), self._absolute(options["target"]))
            if options["type"] == "bind":
                view, bound = self._transfer(view, options.get("from", ""))
                place = place._replace(mounts=(*place.mounts, *bound))
            mounts.append(Mount(flag.at, options["type"], view.destination, view.stage, view.sources[0], view.image))
        shell, script = self._script(instruction)
        if script:
            read = partial(read_script, self._reading, script, Env(values), place, shell)
        else:
            read = partial(read_command, self._reading, instruction.args, Env(values), place)
        commands = read().commands
        for command in commands:
            self._stage = self._stage._replace(accounts=self._stage.accounts.after(command))
            for folder in map(command.place.absolute, command.args if command.program == "mkdir" else ()):
                self._made(folder or "/")
        run = Execution(instruction.at, self._stage.user, self._stage.accounts, commands, tuple(mounts))
        self._steps.append(run._replace(shell="".join(shell[:1]), script=script, mask_of=partial(_mask_of, read)))

    def _implied_env(self) -> dict[str, Value]:
        """What a known base image and the runtime set, so that `~` and `$PATH` can be followed."""
        stage = self._stage
        if not (known := base_image(stage.base.text)):
            return {}
        implied = {**known.env, "HOME": stage.accounts.find(stage.user.text if stage.user else "").home}
        return {name: Value(text, stage.base.at) for name, text in implied.items() if text != UNKNOWN}

    def _script(self, instruction: Instruction) -> tuple[list[str], Text | None]:
        """The shell with its flags, and what it reads."""
        if instruction.is_json:
            return [], None
        script, shell = instruction.rest, self._shell
        if instruction.heredocs and heredoc_marker(instruction.args[0].text):
            script = instruction.heredocs[0].body
            if script.value.startswith("#!"):
                shell = tuple(script.value[2:].partition("\n")[0].split()) or shell
        return [word for word in shell if word != "-c"], script


def _mask_of(read: "partial[Script]", command: Command) -> Mask | None:
    """The script is read again, so this is for a command that is known to fail."""
    return read(tried=command).mask_of(command)


def _launch(instruction: Instruction, shell: tuple[str, ...]) -> Launch:
    if instruction.is_json or not instruction.args:
        return Launch(instruction.at, instruction.args)
    launch = Launch(instruction.at, script=instruction.rest)
    return launch if shell == ("sh",) else launch._replace(shell=shell)
