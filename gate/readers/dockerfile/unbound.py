"""Finds the variables that an instruction uses and cannot see, and marks each use so that it can be followed."""

import re
from collections.abc import Sequence

from gate.readers.dockerfile.parser import Instruction, Parsed
from policies.model.base_image import base_image
from policies.model.image import PLATFORM, Build, Stage, Unbound, mark
from policies.model.source import Location, Value

# What the shell does not expand comes first, and is passed over.
_USE = r"""\\.|'[^'"]*'(?!\w)|\$(?:(\w+)|\{(\w+)\})"""
_EXPANDING = ("RUN", "COPY", "ADD", "ENV", "ARG", "USER", "WORKDIR", "FROM")
_AMBIENT = r"HOME|PWD|HOSTNAME|\w*(PATH|FLAGS|_PROXY|_proxy|_OPTS|_OPTIONS)"
_LOADS = r"(?:^|[\s;&(])(?:eval|read|(?:\.|source)\s+(?!\S*/activate\b))"


def mark_unbound(parsed: Parsed, stages: Sequence[Stage], builds: Sequence[Build]) -> tuple[Parsed, list[Unbound]]:
    """`builds` are those that make the deployed image."""
    marker = _Marker(parsed, stages, builds)
    return parsed._replace(instructions=tuple(map(marker.follow, parsed.instructions))), marker.found


def _declared(instruction: Instruction) -> list[Value]:
    words = {"ARG": instruction.args, "ENV": instruction.args[::2]}.get(instruction.keyword, ())
    return [word._replace(text=word.text.partition("=")[0]) for word in words]


def _is_handled(script: str, name: str) -> bool:
    """Whether the script sets it, or asks whether it is empty. `NAME=$NAME command` only hands it on."""
    use = rf'"?\$\{{?{name}\b'
    return bool(re.search(rf"(?<![\w.-])(?:{name}:?=(?!{use})|for {name} |(?:\[|test) [^]&;]*{use})", script))


class _Marker:
    def __init__(self, parsed: Parsed, stages: Sequence[Stage], builds: Sequence[Build]) -> None:
        self.found: list[Unbound] = []
        self._stages, self._builds = stages, builds
        self._declarations: dict[str, list[tuple[int, str, Location]]] = {}  # each with its stage and its keyword
        self._outer: dict[str, Location | None] = dict.fromkeys(PLATFORM)
        # For each stage so far, what it sees. A location is that of an `ARG` which has no value.
        self._seen: list[dict[str, Location | None]] = []
        stage = -1
        for instruction in parsed.instructions:
            stage += instruction.keyword == "FROM"
            for name in _declared(instruction):
                self._declarations.setdefault(name.text, []).append((stage, instruction.keyword, name.at))

    def follow(self, instruction: Instruction) -> Instruction:
        if instruction.keyword == "FROM":
            stage = self._stages[len(self._seen)]
            base = base_image(stage.base.text)
            inherited = dict.fromkeys(base.env if base else ()) if stage.parent is None else self._seen[stage.parent]
            self._seen.append(dict(inherited))
        marked = (
            self._marked(instruction) if self._seen and "$" in instruction.rest.raw + str(instruction.flags) else None
        )
        seen = self._seen[-1] if self._seen else self._outer
        for name, word in zip(_declared(instruction), instruction.args, strict=False):
            is_bare = instruction.keyword == "ARG" and "=" not in word.text and seen.get(name.text, True)
            has_value = not is_bare or self._outer.get(name.text, name.at) is None or self._may_be_given(name.text)
            seen[name.text] = None if has_value else name.at
        return marked or instruction

    def _may_be_given(self, name: str) -> bool:
        return not self._builds or any(name in one.arguments or not one.is_whole for one in self._builds)

    def _marked(self, instruction: Instruction) -> Instruction | None:
        script = instruction.rest.value
        is_run = instruction.keyword == "RUN"
        if instruction.keyword not in _EXPANDING or (is_run and (instruction.is_json or re.search(_LOADS, script))):
            return None
        marks: dict[str, str] = {}

        def replace(use: re.Match[str]) -> str:
            name = use[1] or use[2]
            if not name or (is_run and _is_handled(script, name)):
                return use[0]
            if name not in marks and (unbound := self._unbound(name, instruction)):
                marks[name] = mark(len(self.found))
                self.found.append(unbound)
            return marks.get(name, use[0])

        def marked(words: tuple[Value, ...]) -> tuple[Value, ...]:
            return tuple(word._replace(text=re.sub(_USE, replace, word.text)) for word in words)

        if not is_run:
            return instruction._replace(args=marked(instruction.args), flags=marked(instruction.flags))
        heredocs = (
            one._replace(body=one.body.rewritten(re.sub(_USE, replace, one.body.value))) for one in instruction.heredocs
        )
        return instruction._replace(
            rest=instruction.rest.rewritten(re.sub(_USE, replace, script)), heredocs=tuple(heredocs)
        )

    def _unbound(self, name: str, instruction: Instruction) -> Unbound | None:
        number, is_from = len(self._seen) - 1, instruction.keyword == "FROM"
        seen, rest = self._outer if is_from else self._seen[-1], instruction.rest
        use = re.search(rf"\$\{{?{name}\b\}}?", rest.value)
        at = rest.locate(use.start(), len(use[0])) if use else instruction.at
        if name in seen:
            return Unbound(name, at, number, "not-given", declared) if (declared := seen[name]) else None
        if re.fullmatch(_AMBIENT, name) or any(f"env={name}" in flag.text for flag in instruction.flags):
            return None
        for stage, keyword, declared in sorted(self._declarations.get(name, ()), key=lambda one: one[0] != number):
            if keyword == "ENV" and stage == number and any(own.at == declared for own in _declared(instruction)):
                continue  # it extends what the base image may have set
            return Unbound(
                name, at, number, "global" if stage < 0 else "later" if stage == number else "other", declared
            )
        if name in PLATFORM:
            return Unbound(name, at, number, "global", None)
        given = next((one.arguments[name] for one in self._builds if name in one.arguments), None)
        return Unbound(name, at, number, "undeclared", given.at) if given else None
