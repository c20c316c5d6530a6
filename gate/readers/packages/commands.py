"""What `pip install` and its like bring in, in an image, a CI job or a script."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gate.readers.packages.gathering import Gathering
from gate.readers.packages.requirement import is_for_development, is_link, local_folder, parse_link, parse_requirement
from gate.readers.packages.requirements_file import read_requirements
from gate.readers.reading import Reading
from policies.model.image import Copy, Dockerfile
from policies.model.image_name import ImageName
from policies.model.packages import PackageSet, Takes
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import Value

_PIP_TAKES_A_VALUE = (
    "-r --requirement --requirements -c --constraint --constraints -i --index-url --extra-index-url --index -f "
    "--find-links -t --target --prefix --root --src --cache-dir --trusted-host --platform --python-version -p --python "
    "--implementation --abi --upgrade-strategy --no-binary --only-binary --progress-bar --timeout --default-timeout "
    "--retries --proxy --cert --client-cert --log --exists-action --report --root-user-action -C --config-settings "
    "--global-option --install-option --use-feature --use-deprecated -w --wheel-dir --extra --group -G --link-mode "
    "--index-strategy --python-platform --override --overrides --exclude-newer --prerelease --resolution "
    "--torch-backend --keyring-provider --default-index --build-constraint --package --source --optional "
    "--python-preference --cache --directory --project --config-file --refresh-package --reinstall-package"
)
_SYNCS = {"uv": ("sync", "export"), "poetry": ("install", "sync", "export"), "pdm": ("install", "sync", "export")}
_SYNCS["pipenv"] = ("install", "sync", "requirements")
_WITHOUT_DEV = r"--no-dev|--only[ =]|--no-default-groups|--no-group[ =]dev|--prod\b|--production"
_OTHER_INSTALLERS = ("rye", "hatch", "flit", "pex", "pip-sync", "pip-compile", "micropipenv", "easy_install")
_BUILDS_PROJECT = r"\S+ (?:\S*/)?setup\.py\b|(?:python[\d.]* -m|poetry|uv|pdm) (?:build|bundle)\b"
_MANAGERS = r"(?:poetry|pdm|pipenv|hatch)(?:$|-plugin)"
_PLAIN_BASES = (
    r"python\d*(?:-\d+)?(?:-debian\d+|-minimal)?|pypy|uv|debian|ubuntu|alpine|ubi.*|amazonlinux|scratch|wolfi-base"
)


def read_installs(reading: Reading, model: Model) -> Iterator[PackageSet]:
    in_containers: dict[str, list[Command]] = {}
    for process in model.processes:
        if process.dockerfile:
            in_containers.setdefault(process.dockerfile.path, []).extend(process.script.commands)
    for dockerfile in model.dockerfiles:
        with reading.guard(dockerfile.path):
            yield from _read_image(reading, dockerfile, in_containers.get(dockerfile.path, []))
    for run in model.runs():
        commands = [command for command in run.commands if _install_words(command)] if run.kind != "build" else []
        if commands:
            with reading.guard(commands[0].at.path):
                into = Gathering(reading, "")
                for command in commands:
                    _read_install(into, command, follow_files=False)
                yield into.finish("commands", commands[0].at)


def _read_image(reading: Reading, dockerfile: Dockerfile, started: Sequence[Command]) -> Iterator[PackageSet]:
    into = Gathering(reading, dockerfile.context)
    stages = dockerfile.used
    taken = {_read_install(into, command, follow_files=True) for stage in stages for command in stage.commands}
    taken |= {_read_install(into, command, follow_files=True) for command in started}
    stay = {word.at for command in _left_behind(dockerfile) for word in command.words}
    into.declared = [each for each in into.declared if each.at not in stay or not re.match(_MANAGERS, each.name)]
    base = dockerfile.final.base
    for_python = into.declared or into.seen or taken - {"nothing"} or re.search("py|conda|corn", base.text)
    if not for_python and not any(re.match(r"python|[gu]\w+corn$", command.program) for command in started):
        return
    if not _is_plain(base.text):
        into.lose_sight(base.at, "starts from an image that may hold it")
    for step in (step for stage in stages for step in stage.steps if isinstance(step, Copy)):
        origin = step.image or (dockerfile.stages[step.stage].base.text if step.stage is not None else "scratch")
        if not _is_plain(origin) and re.search(
            r"venv|-packages|conda|python|/usr/local/?(?: |$)", " ".join(step.sources)
        ):
            into.lose_sight(step.at, "copies from an image that may hold it")
    holds = tuple(dict.fromkeys(source for _, source in dockerfile.final.place.mounts))
    yield into.finish("image", dockerfile.final.at)._replace(
        holds=holds, takes=_most(taken), dockerfile=dockerfile.path
    )


def _left_behind(dockerfile: Dockerfile) -> Iterator[Command]:
    """Commands that install into a build stage's own Python, where no stage takes packages from one."""
    steps = (step for stage in dockerfile.used for step in stage.steps)
    sources = (path for step in steps if isinstance(step, Copy) and step.stage is not None for path in step.sources)
    if any(re.search(r"^/(?:usr(?:/local)?/?)?$|^/usr/local/lib|\.local|^/root/?$", path) for path in sources):
        return
    kept: set[int | None] = {dockerfile.final.number}
    for stage in reversed(dockerfile.used):
        if stage.number in kept:
            kept.add(stage.parent)
            continue
        for command in stage.commands:
            said = " ".join((command.words[0].text, *command.args))
            if "venv" in command.args or "virtualenv" in said:
                break  # from here on, it may install into what is copied
            if not re.search(r"^/|--(?:prefix|target|root)| -t ", said) and not _is_redirected(command):
                yield command


def _is_redirected(command: Command) -> bool:
    values = command.env.values
    return any(name in values for name in ("VIRTUAL_ENV", "PIP_PREFIX", "PIP_TARGET")) or (
        "PATH" in values and "env/bin" in values["PATH"].text
    )


def _is_plain(name: str) -> bool:
    """Whether an image is known to come with no Python packages."""
    image = ImageName.parse(name)
    # A company's own `python` image may hold packages. A mirror keeps the official tags.
    is_official = re.search(
        r"^[^/]+$|library/|chainguard/|distroless/|astral|redhat|-(?:slim|alpine|bookworm|trixie)", name
    )
    return bool(is_official and re.fullmatch(_PLAIN_BASES, image.basename))


def _most(taken: set[Takes]) -> Takes:
    return "all" if "all" in taken else "main" if "main" in taken else "nothing"


def _install_words(command: Command) -> Sequence[Value]:
    """What follows `pip install`, `python -m pip install`, `uv pip install`, `poetry add` and the like."""
    program, args = command.program, command.args
    if program.startswith("pip") and re.fullmatch(r"pip[\d.]*", program):
        verbs = ("install", "wheel")
    elif program.startswith(("python", "uv")) and "pip" in args:
        verbs = ("install", "wheel" if program != "uv" else "sync")
    elif program in _SYNCS:
        verbs = ("add", "install" if program == "pipenv" else "add")
    else:
        return ()
    return next((command.words[number + 2 :] for number, arg in enumerate(args) if arg in verbs), ())


def _read_install(into: Gathering, command: Command, follow_files: bool) -> Takes:
    """Adds what the command names, and tells what it takes from the project's own lists."""
    taken: set[Takes] = {_sync(into, command)}
    if command.program in _SYNCS and {"export", "requirements"} & {*command.args}:
        into.made.add("list")
    elif "wheel" in command.args[:3] and "install" not in command.args and _install_words(command):
        into.made.add("wheels")
    for option, word in _operands(_install_words(command), files="pip" in command.args and "sync" in command.args):
        text = word.text
        if option in ("-r", "--requirement", "--requirements"):
            path = command.place.find(text, into.reading.index)
            if not follow_files:
                continue
            if path and into.reading.index.is_file(path) and not path.endswith(".toml"):
                read_requirements(into, path, dev=False, given_to_pip=True)
            elif not (word.known and "list" in into.made):
                taken.add("all")  # made by the build, or chosen by an argument
        elif option in ("--group", "--extra"):
            taken.add("all" if is_for_development(text) else "main")
        elif option:
            continue
        elif not word.known or "*" in text.partition("=")[0]:
            _read_unknown(into, word, taken)
        elif is_link(text):
            into.declared.append(parse_link(text, word.at))
        elif (folder := local_folder(text)) is not None:
            taken.add("all" if is_for_development(text.partition("[")[2]) else "main")
            if (found := command.place.find(folder, into.reading.index)) is not None:
                into.includes.append(found)
        elif requirement := parse_requirement(text, word.at):
            into.declared.append(requirement)
    return _most(taken)


def _read_unknown(into: Gathering, word: Value, taken: set[Takes]) -> None:
    named = re.match(r"[A-Za-z][\w.-]*(?:\[[\w,-]*\])?(?=[=<>~!])", word.text)
    if named and (requirement := parse_requirement(named[0], word.at)):
        into.declared.append(requirement)
    elif "/" in word.text or word.text.startswith(".") or word.text.endswith(".whl"):
        taken.add("nothing" if "wheels" in into.made else "all")  # wheels that an earlier step built
    else:
        into.lose_sight(word.at, "installs packages that a variable names")


def _operands(words: Iterable[Value], files: bool) -> Iterator[tuple[str, Value]]:
    """Each value with its option, and each other operand with none. With `files`, those are requirements files."""
    option = ""
    for word in words:
        if option or not word.text.startswith("-"):
            yield option or ("-r" if files else ""), word
            option = ""
        elif word.text in _PIP_TAKES_A_VALUE.split():
            option = word.text
        elif attached := re.fullmatch(r"(--[\w-]+)=(.*)|(-r)(.+)", word.text):
            name = attached[1] or attached[3]
            yield "" if name == "--editable" else name, word._replace(text=attached[2] or attached[4] or "")
        elif re.fullmatch(r"-[UqIv]+r", word.text):
            option = "-r"


def _sync(into: Gathering, command: Command) -> Takes:
    program, line = command.program, " ".join(command.args)
    if program in ("conda", "mamba", "micromamba", "pixi"):
        into.lose_sight(command.at, "installs with conda")
    elif program in ("apt", "apt-get", "apk", "dnf", "microdnf", "yum", "zypper"):
        tools = r"pip|dev|devel|venv|setuptools|wheel|virtualenv|distutils|minimal|full|is-python3|poetry"
        if re.search(rf"(?<!\S)py(?:thon)?[\d.]*-(?!(?:{tools})(?![\w-]))", line):
            into.lose_sight(command.at, "installs Python packages of the system")
    elif any(wrapper.startswith("uv run") for wrapper in command.wrappers):
        return "all"  # it syncs first
    elif program in _OTHER_INSTALLERS or ("pip" in command.args and "compile" in command.args):
        return "all"
    elif "install" in command.args and (
        not command.words[0].known or ("xargs" in command.wrappers and "pip" in program)
    ):
        into.lose_sight(command.at, "installs packages that cannot be read here")
    elif re.match(_BUILDS_PROJECT, f"{program} {line}"):
        return "main"
    elif set(command.args) & set(_SYNCS.get(program, ())) and "pip" not in command.args:
        if program == "pipenv":
            return "all" if re.search(r"--dev|-d\b|--categories", line) else "main"
        return "main" if _leaves_out_dev(into, command, line) else "all"
    return "nothing"


def _leaves_out_dev(into: Gathering, command: Command, line: str) -> bool:
    added = command.options("--with", "--group", "-G", "--extra", "--extras", "-E", "--only")
    if re.search("--all-(?:groups|extras)", line) or any(not e.known or is_for_development(e.text) for e in added):
        return False
    if left_out := " ".join(each.text for each in command.options("--without")):
        path = command.place.find("pyproject.toml", into.reading.index)
        text = into.reading.peek(path) if path else None
        groups = re.findall(r"tool\.poetry\.group\.([\w-]+)", text.value if text else "")
        return all(group in left_out for group in groups if is_for_development(group))
    if command.program == "poetry" and "export" in command.args:
        return "--dev" not in command.args
    return bool(re.search(_WITHOUT_DEV, line)) or "UV_NO_DEV" in command.env.values
