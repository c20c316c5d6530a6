import re
from collections.abc import Iterator

from assertions.names import nearest
from policies.model.accounts import account_arguments, makes_only_group, makes_own_group
from policies.model.arguments import Arguments
from policies.model.base_image import system_of
from policies.model.building.acts import Act
from policies.model.building.packaging import call_of, manifest_at, poetry_2_install, says
from policies.model.image import Copy
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import failing, fails, first_failures

# The flags of `adduser` and `addgroup` that only the other family takes.
_FOREIGN_FLAGS = {"alpine": ("--group", "--disabled-login", "--quiet", "-m", "-r"), "debian": ("-D", "-S", "-G", "-H")}
# Debian's names that Alpine lacks, each with Alpine's, which Debian lacks.
_ALPINE_NAMES = {
    "build-essential": "build-base",
    "python3-pip": "py3-pip",
    "libssl-dev": "openssl-dev",
    "zlib1g-dev": "zlib-dev",
    "default-libmysqlclient-dev": "mariadb-dev",
}
_HAS_DEPENDENCIES = r"curl|git|gcc|g\+\+|build-essential|lib.*-dev|postgresql-client.*|python3.*|nginx|nodejs|ffmpeg"
_ASKED_FOR_BY_NAME = r"curl|git|jq|build-essential|libpq-dev|postgresql-client|nginx|nodejs|ffmpeg|tini|gosu|netcat.*"
_MAY_BE_THERE = r"ca-certificates|tzdata|netbase|openssl|bash|tar|gzip|passwd|adduser|lib(?!pq|.*-dev).*|.*[/*].*"
_MAY_UPDATE = r"(ba)?sh|.*\.sh|make|.*apt.*repository|aptitude|mk-build-deps"
# The releases whose Python is marked as managed by the system.
_MANAGED = (
    r"alpine(:?3\.(19|[2-9]\d)\b|:latest|$)(?<![1-9]-alpine)|bookworm|trixie|debian(:1[2-9]|:latest|$)"
    r"|ubuntu(:2[4-9]|:noble|:latest|$)|node:(1[89]|2\d|lts)(-slim|-alpine)?$"
)


def check(model: Model) -> Iterator[Finding]:
    judges = (_source, _foreign_package, _apt, _account, _poetry, _pip, _npm)
    return first_failures(model, lambda act: next(filter(None, (judge(act) for judge in judges)), None))


def _is_configured(act: Act, pattern: str) -> bool:
    """Whether an earlier step, or a mount, names something that may change what a tool does."""
    said = [mount.target for mount in act.run.mounts]
    for step in act.history[: act.position]:
        if isinstance(step, Copy):
            said += (*step.sources, step.destination)
        else:
            said += (*step.args, *(file.text for file in step.writes))
    return any(re.search(pattern, word) for word in said)


def _source(act: Act) -> Finding | None:
    """`source` is not among a script's commands, so the text is searched for one that a chain of `&&` hangs on."""
    script, base = act.run.script, act.stage.base
    if act.command is not act.run.commands[0] or act.run.shell not in ("sh", "/bin/sh") or not script:
        return None
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", lambda found: "_" * len(found[0]), script.value)
    found = re.search(r"(?:^|&&)\s*(source) [^&|;\n]+&&[^|;\n]+$", unquoted)
    is_dash = act.session.contents.base and system_of(base.text).family in ("debian", "ubuntu")
    if not found or not is_dash or _is_configured(act, r"bin/sh$|dash|^sh$"):
        return None
    at, cause = script.locate(found.start(1), len(found[1])), f"`sh` in `{base.shown}` is dash, which has no `source`"
    return failing(act.dockerfile, cause, "Write `.` in its place.", at, base.at.labelled("the base image"))


def _foreign_package(act: Act) -> Finding | None:
    program, family = act.command.program, system_of(act.stage.base.text).family
    if (program, family) == ("apk", "alpine"):
        instead = _ALPINE_NAMES
    elif program in ("apt", "apt-get") and family in ("debian", "ubuntu"):
        instead = {theirs: ours for ours, theirs in _ALPINE_NAMES.items()}
    else:
        return None
    verb, *names = Arguments(act.command.args, "-t --virtual -o").operands or [""]
    name = next((name for name in names if name in instead and verb in ("add", "install")), None)
    return fails(act, f"`{name}` is not a package of {family.title()}", f"Use `{instead[name]}`.") if name else None


def _npm(act: Act) -> Finding | None:
    call = call_of(act.command)
    if call[:2] != ("npm", "run") or not call.operands or any(word.startswith("-") for word in act.command.args):
        return None
    name, scripts = call.operands[0], manifest_at(act, "package.json").scripts
    if scripts is None or name in (*scripts, "env", "start") or UNKNOWN in name:
        return None
    if _is_configured(act, "^pkg$|set-script"):
        return None
    near = nearest(name, scripts)
    return fails(act, f"package.json has no script `{name}`", f"Did you mean `{near}`?" if near else "Add it.")


def _apt(act: Act) -> Finding | None:
    command, base = act.command, act.session.contents.base
    given = Arguments(command.args, "-o -t")
    if command.program not in ("apt", "apt-get") or given.operands[:1] != ["install"] or not base or not base.is_exact:
        return None
    is_slim = base.has("git") is False
    says_yes = given.has("-y", "--yes", "--assume-yes", "-o", "-s", "--quiet") or len(given.values("-q")) > 1
    has_lists = given.has("-U", "--update") or _may_have_lists(act)
    if says_yes and has_lists:
        return None
    installed = {word for one in act.earlier if one.program in ("apt", "apt-get") for word in one.args}
    names = (package.partition("=")[0] for package in given.operands[1:] if package not in installed)
    new = [name for name in names if not base.has(name) and not re.fullmatch(_MAY_BE_THERE, name)]
    if "install" in installed:  # most packages may have come along with another
        new = [name for name in new if re.fullmatch(_ASKED_FOR_BY_NAME, name)]
    if not base.has("apt-get") or base.has("tini") is None or not new or UNKNOWN in "".join(new):
        return None
    if not has_lists:
        cause = f"apt has no package lists here, so it cannot find `{new[0]}`"
        return fails(act, cause, "Run `apt-get update` first, in the same `RUN`.", is_sure=is_slim)
    if command.piped_from or command.stdin or _is_configured(act, r"apt\.conf|/etc/apt/?$"):
        return None
    if any(re.fullmatch(_HAS_DEPENDENCIES, name) for name in new) and is_slim:
        return fails(act, "apt asks before it installs dependencies, and a build cannot answer", "Add `-y`.")
    return None


def _may_have_lists(act: Act) -> bool:
    is_copied = any(copy.destination.startswith("/var/lib") or "/" in copy.sources for copy in act.copies)
    if is_copied or any("/var" in mount.target for mount in act.run.mounts):
        return True
    for command in reversed(act.earlier):
        if "update" in command.args or re.fullmatch(_MAY_UPDATE, command.program) or UNKNOWN in command.program:
            return True
        if command.program == "rm" and not command.conditional and "/var/lib/apt/lists" in " ".join(command.args):
            break
    return False


def _account(act: Act) -> Finding | None:
    program, base = act.command.program, act.stage.base
    if program not in ("useradd", "adduser", "groupadd", "addgroup") or not act.session.contents.base:
        return None
    if act.session.program(program)[1].is_absent:
        return None
    given, family = account_arguments(act.command), system_of(base.text).family.replace("ubuntu", "debian")
    if program.startswith("add") and (flag := next(filter(given.has, _FOREIGN_FLAGS.get(family, ())), None)):
        fix = "Use BusyBox's flags, as in `adduser -S -G app app`." if family == "alpine" else "Use `useradd --system`."
        cause = f"the `{program}` of `{base.shown}` does not take `{flag}`"
        return fails(act, cause, fix, base.at.labelled("the base image"))
    is_vague = any(one.program == "usermod" or (one.conditional and "add" in one.program) for one in act.earlier)
    if is_vague or not act.run.accounts.complete or given.has("-o", "--non-unique", "-f"):
        return None
    return _taken(act, given.operands[0], given) if len(given.operands) == 1 else None


def _taken(act: Act, name: str, given: Arguments) -> Finding | None:
    program, groups = act.command.program, dict(act.accounts.groups)
    users = {one.name: one.uid for one in act.accounts.listed if one.name != "www-data"}  # Alpine has no such user
    is_group = makes_only_group(act.command)
    kind, ids, flags = ("group", groups, ("-g", "--gid")) if is_group else ("user", users, ("-u", "--uid"))
    number, side = given.value(*flags), act.stage.base.at.labelled("the base image")
    holder = next((other for other in ids if number.isdecimal() and ids[other] == number and other != name), None)
    if holder:
        return fails(act, f"the {kind} `{holder}` already has the id {number}", f"Use `{holder}`, or another id.", side)
    if UNKNOWN in name or given.has("--system"):  # Debian's scripts accept a system account again
        return None
    if name in ids:
        return fails(act, f"the stage already has a {kind} `{name}`", "Use it as it is, or pick another name.", side)
    if name in groups and makes_own_group(act.command):
        flag = "-g" if program == "useradd" else "--ingroup"
        return fails(act, f"`{program}` makes a group `{name}`, and there is one already", f"Add `{flag} {name}`.")
    return None


def _poetry(act: Act) -> Finding | None:
    call = call_of(act.command)
    if call.tool != "poetry" or not (installer := poetry_2_install(act)):
        return None
    side = installer.at.labelled("this installs Poetry 2")
    if call.given.has("--no-dev"):
        return fails(act, "Poetry 2 has no `--no-dev`", "Write `--only main`, or pin Poetry below 2.", side)
    has_plugin = _is_configured(act, "plugin|requirements") or says(act, "pyproject.toml", b"plugin-export")
    if call.verb == "export" and not has_plugin:
        return fails(act, "Poetry 2 has no `export` of its own", "Install `poetry-plugin-export` with it.", side)
    return None


def _pip(act: Act) -> Finding | None:
    call, command, base = call_of(act.command), act.command, act.session.contents.base
    if call[:2] != ("pip", "install") or not base or not base.is_exact:
        return None
    if command.program == "uv":
        is_for_system = call.given.has("--system") or says(act, "pyproject.toml", rb"\nsystem *=")
        if is_for_system or act.session.find("uv.toml") or _may_have_a_place(act):
            return None
        return fails(act, "`uv pip install` finds no virtual environment", "Add `--system`, or run `uv venv` first.")
    if base.has("python3") or act.session.contents.opaque or not re.search(_MANAGED, act.stage.base.text):
        return None
    if not any({"python3-pip", "py3-pip"} & {*one.args} for one in act.earlier) or _may_have_a_place(act):
        return None
    cause = "pip refuses to install into the system's own Python (`externally-managed-environment`)"
    fix = "Make a virtual environment, or add `--break-system-packages`."
    return fails(act, cause, fix, act.stage.base.at.labelled("the base image"))


def _may_have_a_place(act: Act) -> bool:
    """Whether an install is aimed at anything but the Python on `PATH`, or is allowed there."""
    command, given = act.command, call_of(act.command).given
    settings = r"VIRTUAL_ENV|CONDA|UV_(SYSTEM|PYTHON$|BREAK|CONFIG)|PIP_(BREAK|TARGET|PREFIX|CONFIG)"
    return (
        given.has("-t", "--target", "--prefix", "--root", "-p", "--python", "--break-system-packages")
        or any(re.match(settings, name) for name in command.env.values)
        or _is_configured(act, r"env\b|EXTERNALLY|break-system|pip\.conf|uv\.toml|^sync$|conda|Python-|ppa:")
        or any("uv run" in one.wrappers or call_of(one)[:2] == ("poetry", "install") for one in act.earlier)
        or bool(command.wrappers or "/" in command.words[0].text or "env" in act.session.setting("PATH"))
    )


_DOCKERFILE = "FROM node:22-slim\nRUN useradd --uid %s app\n"

RULE = Rule(
    "image/refused-command",
    "error",
    "A `RUN` gives a program what it refuses in that image",
    "apt with no package lists or no `-y`; an account whose name or id is taken, as 1000 is in `node`; "
    "Debian's flags for Alpine's `adduser`, or the reverse; `source` in dash; `--no-dev` or `export` in Poetry 2; "
    "`uv pip install` with no environment; pip on a system's own Python; a package under another system's name; "
    "`npm run` of a script that is not there.",
    Example("Dockerfile", _DOCKERFILE % 1000, _DOCKERFILE % 1001),
    check,
)
