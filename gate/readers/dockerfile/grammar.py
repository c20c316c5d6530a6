"""The flags and arguments that BuildKit takes for each instruction."""

import re
from collections.abc import Collection, Sequence

from assertions.names import nearest
from gate.readers.dockerfile.parser import Instruction, Refused, heredoc_marker
from policies.model.source import UNKNOWN, Location, Value

# What a flag's value must match, and how to say that.
_SWITCH = ("(?i)true|false", "`true` or `false`")
_TEXT = (".*", "a value")
_DURATION = (r"|[-+]?0|\+?((\d+\.?\d*|\.\d+)(ns|us|µs|μs|ms|s|m|h))+", "a duration with its unit, such as `30s`")
_COPYING = {"chown": _TEXT, "chmod": _TEXT, "exclude": _TEXT, "link": _SWITCH}
_FLAGS = {
    "ADD": {**_COPYING, "checksum": _TEXT, "keep-git-dir": _SWITCH, "unpack": _SWITCH},
    "COPY": {**_COPYING, "from": _TEXT, "parents": _SWITCH},
    "FROM": {"platform": _TEXT},
    "HEALTHCHECK": {
        **dict.fromkeys(("interval", "timeout", "start-period", "start-interval"), _DURATION),
        "retries": (r"|\+?\d+", "a whole number"),
    },
    "RUN": {
        "mount": _TEXT,
        "device": _TEXT,
        "network": ("default|none|host", "`default`, `none` or `host`"),
        "security": ("sandbox|insecure", "`sandbox` or `insecure`"),
    },
}
_REPEATABLE = ("mount", "device", "exclude")
# The fewest arguments that each instruction takes, and its form.
_FORMS = {
    "ADD": (2, "source destination"),
    "ARG": (1, "name=default"),
    "CMD": (0, '["program", "argument"]'),
    "COPY": (2, "source destination"),
    "ENTRYPOINT": (0, '["program", "argument"]'),
    "ENV": (2, "name=value"),
    "EXPOSE": (1, "port"),
    "FROM": (1, "image AS name"),
    "HEALTHCHECK": (1, "CMD command"),
    "LABEL": (2, "name=value"),
    "MAINTAINER": (1, "name"),
    "ONBUILD": (1, "instruction"),
    "RUN": (0, "command"),
    "SHELL": (1, '["program", "flag"]'),
    "STOPSIGNAL": (1, "signal"),
    "USER": (1, "user"),
    "VOLUME": (0, "path"),
    "WORKDIR": (1, "path"),
}
_MOUNT_TYPES = ("bind", "cache", "tmpfs", "secret", "ssh")
_MOUNT_ALIASES = {"src": "source", "dst": "target", "destination": "target"}
_MOUNT_KEYS = (
    *("type", "from", "source", "target", "id", "sharing", "size", "mode", "uid", "gid", "env"),
    *("readonly", "ro", "readwrite", "rw", "required"),
    *("z", "u", "relabel", "bind-propagation", "tmpcopyup"),  # Podman and Buildah take these too
)


def check_instructions(instructions: Sequence[Instruction]) -> None:
    for instruction in instructions:
        check_instruction(instruction)
    first = next((instruction for instruction in instructions if instruction.keyword != "ARG"), instructions[-1])
    if first.keyword != "FROM":
        fix = "Start the file with `FROM image`; only `ARG` may stand above it."
        raise Refused(f"no `FROM` opens a stage for this `{first.keyword}`", fix, first.at)


def mount_options(flag: Value) -> dict[str, str]:
    """The fields of an expanded `--mount`."""
    options = {"type": "bind"}
    for field in re.findall(r'(?:"[^"]*"|[^,])+', flag.text):
        key, _, value = field.strip('"').partition("=")
        key = _MOUNT_ALIASES.get(key.lower(), key.lower())
        _demand(key, _MOUNT_KEYS, "a field of `--mount`", flag.at)
        options[key] = value.lower() if key == "type" else value
    _demand(options["type"], _MOUNT_TYPES, "a type of mount", flag.at)
    _demand(options.get("sharing", "shared").lower(), ("shared", "private", "locked"), "a way of sharing", flag.at)
    return options if options["type"] in ("secret", "ssh") else {"target": ".", **options}


def _demand(word: str, known: Collection[str], what: str, at: Location) -> None:
    if word not in known and UNKNOWN not in word:
        choices = ", ".join(f"`{choice}`" for choice in known)
        near = nearest(word, known)
        fix = f"Did you mean `{near}`?" if near else f"Use one of {choices}." if known else "Remove it."
        raise Refused(f"`{word}` is not {what}", fix, at)


def check_instruction(instruction: Instruction) -> None:
    keyword, at = instruction.keyword, instruction.at
    if keyword not in _FORMS:
        near = nearest(keyword, _FORMS)
        fix = f"Did you mean `{near}`?" if near else "If it continues the line above, end that line with `\\`."
        # A stray line of a value may be a secret, so only what looks like a command is quoted.
        name = f"`{keyword}`" if re.fullmatch(r"[A-Z&|-]{1,12}", keyword) else "the first word of this line"
        raise Refused(f"{name} is not a Dockerfile instruction", fix, at)
    _check_flags(instruction)
    fewest, form = _FORMS[keyword]
    problem = "has too few arguments" if len(instruction.args) < fewest else _problem(instruction)
    if problem:
        raise Refused(f"this `{keyword}` {problem}", f"Write it as `{keyword} {form}`.", at)


def _check_flags(instruction: Instruction) -> None:
    allowed, seen = _FLAGS.get(instruction.keyword, {}), set()
    for flag in instruction.flags:
        name, equals, value = flag.text.partition("=")
        _demand(name, [f"--{known}" for known in allowed], f"a flag of `{instruction.keyword}`", flag.at)
        pattern, wanted = kind = allowed.get(name[2:], _TEXT)
        if name in seen and name[2:] not in _REPEATABLE:
            raise Refused(f"`{name}` is given twice", "Keep one of them.", flag.at)
        if not (re.fullmatch(pattern, value) if equals else kind is _SWITCH):
            raise Refused(f"`{name}` takes {wanted}", f"Write `{name}=` and then {wanted}, with no space.", flag.at)
        seen.add(name)


def _problem(instruction: Instruction) -> str | None:
    words = [word.text for word in instruction.args]
    match instruction.keyword, words:
        case "FROM", [_, link, name] if link.upper() == "AS":
            if not re.fullmatch(r"[a-z][a-z0-9_.-]*", name.lower()):
                return "has a stage name that is not a letter followed by letters, digits, `-`, `_` or `.`"
        case "FROM", [_, _, *_]:
            return "takes one image, and then only `AS name`"
        case "ENV" | "LABEL", _ if "" in words[::2]:
            return "has a value with no name"
        case "ARG", _ if any(word.startswith("=") for word in words):
            return "has a value with no name"
        case "COPY" | "ADD", _ if heredoc_marker(words[-1]):
            return "has a heredoc as its destination"
        case "SHELL", _ if not instruction.is_json:
            return "is not a JSON list"
        case "VOLUME", _ if not all(word.strip() for word in words):
            return "names an empty path"
        case "HEALTHCHECK", [kind, *command] if kind.upper() != ("CMD" if command else "NONE"):
            return "is neither `CMD` with a command nor `NONE` alone"
        case "ONBUILD", _ if instruction.trigger and instruction.trigger.keyword in ("ONBUILD", "FROM", "MAINTAINER"):
            return f"cannot hold `{instruction.trigger.keyword}`"
    return None
