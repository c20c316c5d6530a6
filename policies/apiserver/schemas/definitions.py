"""The CustomResourceDefinitions that a cluster has or is about to get."""

from collections.abc import Callable, Iterator, Sequence

from policies.apiserver.nested import at
from policies.apiserver.schemas.api_versions import NO_MATCH, problem
from policies.apiserver.schemas.constraints import MISSING, violations
from policies.apiserver.schemas.custom import CustomDecoder
from policies.apiserver.schemas.near import nearest
from policies.apiserver.schemas.shapes import Shapes
from policies.apiserver.schemas.walk import Walk
from policies.apiserver.unknowns import overlaps
from policies.model.kubernetes import KubeObject
from policies.model.node import Path
from policies.model.submission import Object, Problem
from policies.wording import listed


class Definitions:
    def __init__(self, definitions: Sequence[KubeObject], decode: Callable[[KubeObject], Object | None]) -> None:
        """`decode` gives None for a CRD that the server would not take as it is written."""
        names = ((one.node["spec"]["group"].text, one.node["spec"]["names"]["kind"].text, one) for one in definitions)
        self._by_kind = {(group, kind): one for group, kind, one in names}
        self._decode = decode

    def find(self, api_version: str, kind: str) -> KubeObject | None:
        return self._by_kind.get((api_version.rpartition("/")[0], kind))

    def version(self, api_version: str, kind: str) -> Object | None:
        """The decoded entry of `spec.versions`, if it is served and has a schema."""
        definition = self.find(api_version, kind)
        decoded = self._decode(definition) if definition else None
        for version in decoded["spec"].get("versions", ()) if decoded else ():
            if version.get("name") == api_version.rpartition("/")[2] and version.get("served"):
                return dict(version) if version.get("schema", {}).get("openAPIV3Schema") else None
        return None

    def version_problem(self, api_version: str, kind: str) -> Problem | None:
        """For a kind that has a CRD."""
        group, _, name = api_version.rpartition("/")
        decoded = self._decode(self._by_kind[group, kind])
        versions = decoded["spec"].get("versions", ()) if decoded else ()
        served = {one.get("name"): one for one in versions if one.get("served")}
        if not served or (name in served and not served[name].get("deprecated")):
            return None
        best = max(served, key=lambda other: (not served[other].get("deprecated"), bool(served[other].get("storage"))))
        fix = f"Write `{group}/{best}`." if best != name else "Move to the kind that replaces it."
        if name in served:
            return problem(f"is `{api_version}`, which the kind's CRD marks as deprecated", fix, is_warning=True)
        return problem(f"is `{api_version}`, which the kind's CRD does not serve, {NO_MATCH}", fix)

    def slip(self, api_version: str, kind: str, is_refused: bool) -> Problem | None:
        """For a kind that has no CRD. That may well be elsewhere, so only a slip of the pen is reported."""
        group = api_version.rpartition("/")[0]
        meant = nearest(kind, [other for its_group, other in self._by_kind if its_group == group], 0.9)
        if meant and (kind == f"{meant}s" or not kind.startswith(meant)):
            message = f"is not one that the CRDs of `{group}` define, {NO_MATCH}"
            return problem(message, f"Write `{meant}`.", "kind", not is_refused and meant.lower() != kind.lower())
        for right in (its_group for its_group, other in self._by_kind if other == kind):
            is_misspelt = abs(len(right) - len(group)) <= 1 and nearest(group, [right], 0.9)
            if is_misspelt or (is_refused and "." not in group):
                message = f"is `{api_version}`, and the CRD of this kind is in `{right}`"
                return problem(message, f"Write the group `{right}`.", is_warning=not is_refused)
        return None


def decode_custom(walk: Walk, shapes: Shapes, version: Object, written: Object) -> Object:
    schema = version["schema"]["openAPIV3Schema"]
    value: Object = {"metadata": {}, **(CustomDecoder(walk, shapes, schema, written).decode() or {})}
    if "status" in version.get("subresources", {}):  # the server drops it once it has looked for unknown fields
        value.pop("status", None)
        walk.misfits = [one for one in walk.misfits if one.path[:1] != ("status",) or one.kind == "unknown-field"]
    problems = [*violations(value, schema), *_unscalable(value, version)]
    walk.misfits += _gathered(list(_certain(walk, value, problems)))
    return value


def _unscalable(value: Object, version: Object) -> Iterator[Problem]:
    path = tuple(version.get("subresources", {}).get("scale", {}).get("specReplicasPath", "").split(".")[1:])
    if type(replicas := at(value, *path)) is int and not 0 <= replicas < 2**31:
        yield Problem(path, f"must be a number of replicas, and is {replicas}", "Write 0 or more.")


def _gathered(problems: list[Problem]) -> Iterator[Problem]:
    """One problem for each field, and one for all that a mapping lacks."""
    alike: dict[Path, list[Problem]] = {}
    for found in problems:
        alike.setdefault((*found.path[:-1], MISSING) if found.message == MISSING else found.path, []).append(found)
    for first, *others in alike.values():
        if others and first.message == MISSING:
            names = listed((other.path[-1] for other in others), "and")
            first = first._replace(message=f"{MISSING}, and {names} too", fix="Add them.")
        yield first


def _certain(walk: Walk, value: Object, problems: list[Problem]) -> Iterator[Problem]:
    """Without those that follow from what was left out, or that rest on text which the deploy fills in."""
    left_out = [*walk.unknown, *(one.path for one in walk.misfits if not one.is_warning or one.kind == "wrong-type")]
    has_stray_field = any(one.kind == "unknown-field" and not one.is_warning for one in walk.misfits)
    for found in problems:
        if (found.rests_on_absence and has_stray_field) or any(overlaps(found.path, path) for path in left_out):
            continue
        if walk.holds_placeholder(at(value, *found.path)):
            walk.unknown.append(found.path)
        else:
            yield found
