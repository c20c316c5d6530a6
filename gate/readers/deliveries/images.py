"""The images that one job builds, tags and pushes."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gate.readers.deliveries.catalog import Catalog, documents_of
from gate.readers.dockerfile.builds import BUILDERS, build_of_action, builds_of_commands, context_argument
from gate.readers.reading import Reading
from policies.model.arguments import Arguments
from policies.model.delivery import Moment, Push
from policies.model.image import PIPELINE, Dockerfile
from policies.model.image_name import ImageName
from policies.model.pipeline import Step
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Value
from policies.model.symbols import may_equal, names_in, plain, symbol

_COMPOSE_FILES = ("compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml")
# These put images into a registry, under names that are not followed.
_OTHER_PUSHERS = (
    r"\b(?:bake|imagetools create|manifest push|buildctl|jib|builds submit|acr (?:build|import)|put-image|"
    r"add-tag|bootBuildImage|build-image)\b"
    r"|^(?:crane|skopeo|regctl|oras|ko|pack|skaffold|earthly|goreleaser|bazel|werf|dagger) "
)
_OTHER_ACTIONS = r"push|publish|kaniko|bake|build|retag|tag-|goreleaser|ecr-action"


class Images:
    def __init__(self, reading: Reading, catalog: Catalog) -> None:
        self._reading, self._catalog = reading, catalog
        self.pushes: list[Push] = []
        self.builds: list[Push] = []
        self._local: dict[str, Dockerfile | None] = {}  # what the job's engine holds
        self._has_own_builder = False  # one that keeps what it builds to itself
        self.may_hold_more = False

    def run(self, when: Moment, command: Command) -> None:
        words = [word for word in command.words[1:] if word.text not in ("image", "buildx")]
        verb = words[0].text if words and command.program in BUILDERS else ""
        operands = [word for word in words[1:] if not word.text.startswith("-")]
        if command.program in ("executor", "kaniko"):
            names = command.options("-d", "--destination")
            self._built(when, self._dockerfile(command), names, is_pushed="--no-push" not in command.args)
        elif re.search(_OTHER_PUSHERS, " ".join((command.program, *command.args[:6]))):
            self.push_unknown(when)
        elif verb == "compose" or command.program == "docker-compose":
            self._compose(when, command)
        elif verb and context_argument(command):
            self._build(when, command)
        elif verb == "tag" and operands[1:]:
            source = self._local.get(_whole(operands[0].text))
            self._local |= {_whole(word.text): source for word in operands[1:]}
        elif verb == "push":
            self._push(when, command, operands)
        elif verb and "push" in command.args[:4]:  # after the engine's own flags
            self.push_unknown(when)
        elif verb == "pull" and operands:
            self._local[_whole(operands[-1].text)] = None
        elif verb in ("load", "import", "commit") or UNKNOWN in verb:
            self.may_hold_more = True

    def use(self, when: Moment, steps: Sequence[Step]) -> None:
        step = when.step
        if step.action.endswith("/build-push-action"):
            build = build_of_action(self._reading, step, steps)
            text = self._reading.peek(when.pipeline.path)
            has_v = bool(text and re.search(r"""tags:[\s\['"-]*v[*\[]""", text.value))  # its git tags start with one
            names = [name for item in _items(step.inputs.get("tags")) for name in _described(item, steps, has_v)]
            given = {key: value.text.lower() for key, value in step.inputs.items()}
            is_pushed = given.get("push", "false") != "false" or bool(
                re.search("push|registry", given.get("outputs", ""))
            )
            is_loaded = given.get("load", "false") != "false" or "outputs" in given or not self._has_own_builder
            self._built(when, build and self._catalog.dockerfile_at(build.dockerfile), names, is_pushed, is_loaded)
        elif step.action == "docker/setup-buildx-action":
            self._has_own_builder = not {"driver", "driver-opts", "use"} & step.inputs.keys()
        elif re.search(_OTHER_ACTIONS, step.action) and "setup" not in step.action:
            self.push_unknown(when)

    def push_unknown(self, when: Moment) -> None:
        self.may_hold_more = True
        self.pushes.append(Push(when, [Value(UNKNOWN, when.at)]))

    def _dockerfile(self, command: Command) -> Dockerfile | None:
        build = next(builds_of_commands(self._reading, [command], PIPELINE), None)
        return build and self._catalog.dockerfile_at(build.dockerfile)

    def _build(self, when: Moment, command: Command) -> None:
        names, outputs = command.options("-t", "--tag"), " ".join(one.text for one in command.options("-o", "--output"))
        pairs = zip(command.words, command.words[1:], strict=False)
        has_more = any(word.splits and plain(word.text) == UNKNOWN and before.text[:1] != "-" for before, word in pairs)
        if has_more or outputs:
            self.push_unknown(when)
        is_pushed = any(re.fullmatch("--push(=(?!false).*)?", word) for word in command.args)
        is_loaded = "--load" in command.args or "buildx" not in command.args or not self._has_own_builder
        self._built(when, self._dockerfile(command), names, is_pushed, is_loaded)

    def _built(
        self,
        when: Moment,
        dockerfile: Dockerfile | None,
        names: Sequence[Value],
        is_pushed: bool,
        is_loaded: bool = True,
    ) -> None:
        images = [name._replace(text=_whole(name.text)) for name in names]
        (self.pushes if is_pushed else self.builds).append(Push(when, images, dockerfile))
        self._local |= {image.text: dockerfile for image in images if is_loaded or is_pushed}

    def _push(self, when: Moment, command: Command, operands: Sequence[Value]) -> None:
        if len(operands) != 1:  # podman's `push IMAGE DESTINATION`, or a flag's value
            self.push_unknown(when)
            return
        name = operands[0]
        if Arguments(command.args).has("-a", "--all-tags"):
            own = [image for image in self._local if may_equal(ImageName.parse(image).repository, name.text)]
            texts = own if own and not self.may_hold_more else [f"{name.text}:{UNKNOWN}"]
        else:
            texts = [_whole(name.text)]
        held = [dockerfile for image, dockerfile in self._local.items() if _may_be(image, texts[0])]
        dockerfile = self._local.get(texts[0]) or next(filter(None, held), None)
        is_absent = not held and not self.may_hold_more
        self.pushes.append(Push(when, [name._replace(text=text) for text in texts], dockerfile, is_absent))

    def _compose(self, when: Moment, command: Command) -> None:
        self.may_hold_more = True
        if not {"push", "--push"} & {*command.args}:
            return
        given = [one.text for one in command.options("-f", "--file")]
        paths = [path for name in given or _COMPOSE_FILES if (path := command.place.find(name, self._reading.index))]
        documents = documents_of(self._reading.peek(paths[0])) if len(paths) == 1 >= len(given) else None
        services = [one for document in documents or () for _, one in document["services"].items() if one["build"]]
        for service in services:
            image = _whole(_interpolated(service["image"].text, command.env.values) or UNKNOWN)
            dockerfile = self._catalog.dockerfile_of(_interpolated(service["image"].text, {}))
            self.pushes.append(Push(when, [Value(image, service["image"].at)], dockerfile))
        if not services or any(service["build"]["tags"] for service in services):
            self.push_unknown(when)


def _may_be(one: str, other: str) -> bool:
    return may_equal(*(":".join(ImageName.parse(image)[:2]) for image in (one, other)))


def _whole(image: str) -> str:
    """With the tag that the engine gives a name that has none."""
    name = ImageName.parse(image)
    ends_openly = plain(image).endswith(UNKNOWN) and not names_in(image)[-1].endswith(("/repository", "/project"))
    return image if name.tag or name.digest or ends_openly else f"{image}:latest"


def _interpolated(text: str, env: Mapping[str, Value]) -> str:
    """A variable that the job lacks may come from a `.env` file, so its default is not taken."""

    def replace(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        return env[name].text if name in env else symbol(f"${name}")

    return re.sub(r"\$\{(\w+)[^}]*\}|\$(\w+)", replace, text)


def _items(value: Value | None) -> list[Value]:
    return [value._replace(text=item) for item in re.findall(r"[^\s,\"]+", value.text)] if value else []


def _described(item: Value, steps: Sequence[Step], has_v: bool) -> Iterator[Value]:
    """The output of docker/metadata-action stands for each of its images with each of its tags."""
    describing = (step for step in steps if step.action == "docker/metadata-action")
    step = next((one for one in describing if item.text == symbol(f"steps.{one.id.lower()}.outputs.tags")), None)
    if not step or "images" not in step.inputs:
        yield item
        return
    flavor = step.inputs["flavor"].text if "flavor" in step.inputs else ""
    rules = step.inputs["tags"].text.splitlines() if "tags" in step.inputs else ["type=ref"]
    tags = [_tag(rule.strip(), has_v) for rule in rules if rule.strip() and not rule.strip().startswith("#")]
    tags += ["latest"] if "latest=true" in flavor else []
    for image in _items(step.inputs["images"]):
        for tag in [UNKNOWN] if re.search(f"prefix|suffix|{UNKNOWN}", flavor) else tags:
            if not image.text.startswith("enable="):
                yield Value(f"{image.text.removeprefix('name=').lower()}:{tag}", step.inputs.get("tags", image).at)


def _tag(rule: str, has_v: bool) -> str:
    pairs = (part.strip().partition("=") for part in rule.split(","))
    fields = {key if equals else "value": value if equals else key for key, equals, value in pairs}
    kind = fields.get("type", "raw")
    if kind == "sha":
        middle = symbol("commit" if fields.get("format") == "long" else "commit:7")
    elif kind == "semver" and has_v and "value" not in fields and fields.get("pattern", "").startswith(("{{v", "{{m")):
        middle = symbol("tag without v")
    else:
        middle = fields.get("value", UNKNOWN) if kind == "raw" else UNKNOWN if "value" in fields else symbol("ref slug")
    text = fields.get("prefix", "sha-" if kind == "sha" else "") + middle + fields.get("suffix", "")
    return re.sub(r"\{\{.*?\}\}", lambda found: symbol("ref slug") if found[0] == "{{branch}}" else UNKNOWN, text)
