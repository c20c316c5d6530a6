import re
from collections.abc import Iterator
from typing import NamedTuple

from assertions.names import nearest
from policies.model.base_image import base_image
from policies.model.building.acts import built_stages
from policies.model.building.emptiness import Harm, harms
from policies.model.image import PIPELINE, Dockerfile, Unbound, mark
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import consequence


class _Cause(NamedTuple):
    why: str
    label: str
    fix: str


_REPEAT = "Add `ARG {0}` to this stage, above this line."
_CAUSES = {
    "global": _Cause("an `ARG` above the first `FROM` serves only `FROM` lines", "for `FROM` only", _REPEAT),
    "other": _Cause("it belongs to another stage", "in another stage", "Declare it again here, with its value."),
    "later": _Cause("it is set only afterwards", "set here", "Set it on a line above this one."),
    "undeclared": _Cause("the build gives it, but no `ARG` takes it", "given here", _REPEAT),
    "not-given": _Cause(
        "it has no default, and the pipeline does not give it", "no default", "Pass `--build-arg {0}`."
    ),
}


def check(model: Model) -> Iterator[Finding]:
    for dockerfile in model.dockerfiles:
        found: dict[str, Finding] = {}
        numbers = {stage.number for stage in built_stages(dockerfile)} if dockerfile.unbound else set()
        for number, unbound in enumerate(dockerfile.unbound):
            finding = _empty(dockerfile, unbound, mark(number)) if unbound.stage in numbers else None
            if finding and (unbound.name not in found or finding.severity < found[unbound.name].severity):
                found[unbound.name] = finding
        yield from found.values()
        yield from _misspelt(dockerfile, set(found))
        yield from _at_run_time(model, dockerfile)


def _empty(dockerfile: Dockerfile, unbound: Unbound, marked: str) -> Finding | None:
    name, base = unbound.name, base_image(dockerfile.stages[unbound.stage].base.text)
    weighed = (_weighed(harm) for harm in harms(dockerfile, marked, name))
    harm = max(filter(None, weighed), key=lambda harm: harm.is_fatal, default=None)
    # The base image may set a variable of this name.
    may_be_set = not (base and base.is_exact) and not (harm and harm.is_in_from)
    if not harm or (may_be_set and re.search("(VERSION|RELEASE|HOME|DIR)$", name)):
        return None
    is_sure = harm.is_fatal and (not may_be_set or bool(base))
    if unbound.why == "not-given" and not is_sure:
        return None
    cause = _CAUSES[unbound.why]
    fix = (
        f"Declare `ARG {name}` above the first `FROM`." if harm.is_in_from and unbound.why != "not-given" else cause.fix
    )
    sides = [unbound.declared.labelled(cause.label)] if unbound.declared else []
    if unbound.why == "not-given":
        sides += [build.at.labelled("the build") for build in dockerfile.builds if build.rank == PIPELINE][:1]
    message = f"`{name}` is empty here, since {cause.why}, so {harm.effect}"
    places = (unbound.at, *sides)
    return Finding(message, fix.format(name), f"image {dockerfile.path}", places, "error" if is_sure else "warning")


def _weighed(harm: Harm) -> Harm | None:
    severity = consequence(*harm.command) if harm.command else "error"
    return harm._replace(is_fatal=harm.is_fatal and severity == "error") if severity else None


def _misspelt(dockerfile: Dockerfile, reported: set[str]) -> Iterator[Finding]:
    declared = {one.text: one for one in dockerfile.arguments}
    for build in dockerfile.builds:
        others = declared.keys() - build.arguments.keys() - reported
        for written in sorted(build.arguments.keys() - declared.keys() - reported):
            name = re.split(r"[:\s]", written)[0]  # `NAME: value` is all a name, and the value may be a secret
            if near := nearest(name, others, 0.85) or next(
                (one for one in sorted(others) if _is_part(name, one)), None
            ):
                cause = f"no `ARG` is called `{name}`" if name == written else f"no `=` follows `{name}`"
                message = f"{cause}, so the build drops this value and `{near}` keeps its default"
                places = (build.arguments[written].at, declared[near].at.labelled("the argument"))
                yield Finding(message, f"Write `{near}=`.", f"image {dockerfile.path}", places, "warning")


def _is_part(name: str, other: str) -> bool:
    return name.endswith("_" + other) or other.endswith("_" + name)


def _at_run_time(model: Model, dockerfile: Dockerfile) -> Iterator[Finding]:
    stage, declared = dockerfile.final, {one.text: one.at for one in dockerfile.arguments}
    base = base_image(stage.base.text)
    processes = [one for one in model.processes if one.dockerfile is dockerfile and one.own_command]
    for launch in filter(None, (stage.entrypoint, stage.cmd)):
        is_inline = any(word.text == "-c" for word in launch.words)
        script = Value(launch.script.value, launch.at) if launch.script else launch.words[-1] if is_inline else None
        for use in re.finditer(r"\$(?:(\w+)|\{(\w+)\})", script.text if script else ""):
            name = use[1] or use[2]
            lacking = [one for one in processes if name not in one.env.values]
            if name not in declared or name in stage.env.values or (base and name in base.env) or not lacking:
                continue
            if not script or re.search(rf"\b{name}=(?!\"?\$)|\{{{name}:?=|(^|\s)(\.|source) ", script.text):
                continue
            is_needed = re.search(r"""(^|exec |\s--?[\w-]+[ =]|:)"?$""", script.text[: use.start()])
            pods = [one for one in lacking if one.deployed and not one.env.open and not one.inferred]
            yield Finding(
                f"`{name}` is empty when the container starts, since an `ARG` lasts only for the build",
                f"Add `ARG {name}` and `ENV {name}=${name}` to the last stage, or set it on the container.",
                f"image {dockerfile.path}",
                (
                    script.at,
                    declared[name].labelled("for the build only"),
                    *(one.at.labelled("does not set it") for one in pods[:1]),
                ),
                "error" if is_needed and pods and base else "warning",
            )


_DOCKERFILE = "ARG UID=10001\nFROM debian:12-slim\n%sRUN useradd --uid $UID app\n"

RULE = Rule(
    "image/empty-argument",
    "error",
    "An `ARG` is used where it has no value",
    "An `ARG` reaches from its line to the end of its stage, and never into the running container. One above the first "
    "`FROM` must be declared again inside a stage. The empty value is followed through `ENV` to where it is used: it "
    "is an error where that fails, as in `useradd --uid`, `poetry==` or a download's address, and a warning in a path "
    "or a setting. So is a `--build-arg` that is spelt almost like an `ARG`.",
    Example("Dockerfile", _DOCKERFILE % "", _DOCKERFILE % "ARG UID\n"),
    check,
)
