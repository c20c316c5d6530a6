"""The annotations of a Pod that the server reads."""

from collections.abc import Iterator

from policies.apiserver.nested import at
from policies.apiserver.validation.checks import MAX_INT32, containers_in, under
from policies.apiserver.validation.formats import RELATIVE, shaped
from policies.apiserver.validation.references import undefined
from policies.model.node import Path
from policies.model.submission import Object, Problem
from policies.wording import shown

_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"
_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_PROFILES = "`runtime/default`, `unconfined` or `localhost/NAME`"
_APP_ARMOR_PROFILE = shaped("|runtime/default|unconfined|localhost/.*", _PROFILES)
_SECCOMP_PROFILE = shaped("(?:runtime|docker)/default|unconfined|localhost/.*", _PROFILES)
_COST = shaped("0|-[0-9]{1,10}|[1-9][0-9]{0,9}", "a whole number with no `+` or leading zero")
_SPELLINGS = {"RuntimeDefault": ("runtime/default", "docker/default"), "Unconfined": ("unconfined",)}


def annotation_problems(pod: Object) -> Iterator[Problem]:
    for key, text in (at(pod, "metadata", "annotations") or {}).items():
        if ".kubernetes.io/" in key and isinstance(text, str):
            yield from _problems(pod.get("spec") or {}, key, text)


def _problems(spec: Object, key: str, text: str) -> Iterator[Problem]:
    path, name = ("metadata", "annotations", key), key.partition("/")[2]
    containers = {one.get("name", ""): (("spec", *place), one) for place, one in containers_in(spec)}
    if key == "controller.kubernetes.io/pod-deletion-cost":
        yield from under(path, _COST(text))
        if not _COST(text) and not -MAX_INT32 - 1 <= int(text) <= MAX_INT32:
            yield Problem(path, "must fit in 32 bits", "Use a smaller number.")
    elif key.startswith(_APP_ARMOR):
        yield from under(path, _APP_ARMOR_PROFILE(text))
        if name in containers:
            yield from _agrees(path, text, "appArmorProfile", *containers[name])
        else:
            known = {name: (*place, "name") for name, (place, _) in containers.items()}
            yield undefined(path, name, "container", known, ("spec", "containers"))
    elif key == _POD_SECCOMP or key.startswith(_SECCOMP):
        yield from under(path, [*_SECCOMP_PROFILE(text), *RELATIVE(text.removeprefix("localhost/"))])
        if holder := (("spec",), spec) if key == _POD_SECCOMP else containers.get(name):
            yield from _agrees(path, text, "seccompProfile", *holder)


def _agrees(path: Path, text: str, field: str, place: Path, holder: Object) -> Iterator[Problem]:
    profile = at(holder, "securityContext", field)
    if profile and text not in _SPELLINGS.get(profile.get("type"), (f"localhost/{profile.get('localhostProfile')}",)):
        message = f"is {shown(text)}, which differs from `{field}`"
        yield Problem(path, message, "Remove the annotation.", others=((*place, "securityContext", field, "type"),))
