"""Whether a cluster serves an apiVersion and a kind, and what to write if it does not."""

import re
from collections.abc import Collection, Sequence

from policies.apiserver.schemas import table
from policies.apiserver.schemas.audience import OPENSHIFT_KINDS
from policies.apiserver.schemas.near import nearest
from policies.apiserver.schemas.retired import MIGRATIONS, SUCCESSORS, removed_in
from policies.model.cluster import SUPPORTED, Cluster
from policies.model.submission import Problem
from policies.patterns import lazy_pattern
from policies.wording import shown

NO_MATCH = "so kubectl finds no such resource"
_GROUP = lazy_pattern(r"[a-z0-9][-a-z0-9]*(\.[a-z0-9][-a-z0-9]*)+")  # that a CRD may have


def problem(message: str, fix: str, field: str = "apiVersion", is_warning: bool = False) -> Problem:
    return Problem((field,), message, fix, "api-version", is_warning=is_warning)


def builtin_problem(cluster: Cluster, api_version: str, kind: str) -> Problem | None:
    """For a pair that the table has."""
    entry, minors = table.versions_of(kind)[api_version], cluster.minors
    first, last = entry.minors
    lacking, fix = table.lacking(entry.minors, minors), _replacement(cluster, kind, api_version)
    is_listed = cluster.served is not None and (api_version, kind) in cluster.served
    # With no pin, who uses a new API has a cluster that is new enough.
    if lacking and not is_listed and (minors != SUPPORTED or lacking[-1] > last):
        if lacking[-1] > last:
            return _on(minors, lacking, _removal(api_version, last + 1), fix or "Remove the object.")
        message = f"is `{api_version}`, which has had this kind only since Kubernetes 1.{first}, {NO_MATCH}"
        return _on(minors, lacking, message, fix or "Upgrade the cluster first.")
    if cluster.served is not None and not is_listed:
        return unserved(cluster.served, api_version, kind)
    if entry.off and not is_listed:
        message = (
            f"is `{api_version}`, which is off by default; unless the cluster turns it on, kubectl cannot apply it"
        )
        return problem(message, fix or "Make sure that the cluster turns it on.", is_warning=True)
    if entry.deprecated and min(minors, default=0) >= entry.deprecated:
        fix = "Write an EndpointSlice of `discovery.k8s.io/v1`." if kind == "Endpoints" else fix or "Do without it."
        gone = f" and removed in 1.{last + 1}" * (last < SUPPORTED[-1])
        message = f"is `{api_version}`, in which this kind is deprecated since Kubernetes 1.{entry.deprecated}{gone}"
        return problem(message, fix, is_warning=True)
    return None


def unlisted_problem(cluster: Cluster, api_version: str, kind: str) -> Problem | None:
    """For a pair that neither the table nor a CRD has."""
    if cluster.served is not None and (api_version, kind) in cluster.served:
        return None
    if removed := removed_in().get((api_version, kind)):
        fix = SUCCESSORS.get(kind) or f"{_replacement(cluster, kind, api_version)} {MIGRATIONS.get(kind, '')}".strip()
        lacking = [minor for minor in cluster.minors if minor >= removed]
        return _on(cluster.minors, lacking, _removal(api_version, removed), fix or "Remove it.") if lacking else None
    if api_version == "v1" and kind in OPENSHIFT_KINDS:
        return None
    if found := _slip(cluster, api_version, kind):
        is_doubtful = cluster.served is None and table.is_beyond_table(cluster.minors)
        return found._replace(is_warning=True) if is_doubtful else found
    return None if cluster.served is None else unserved(cluster.served, api_version, kind)


def unserved(served: Collection[tuple[str, str]], api_version: str, kind: str) -> Problem:
    group = _group(api_version)
    others = sorted((other for other, its_kind in served if its_kind == kind and _group(other) == group), key=_maturity)
    if others:
        fix = f"Write `{others[-1]}`."
    elif meant := nearest(kind, [its_kind for other, its_kind in served if other == api_version], 0.85):
        return problem(f"is not one that the cluster serves in `{api_version}`", f"Write `{meant}`.", "kind")
    else:
        fix = "Turn that API on first." if group in table.groups() else "Install its CustomResourceDefinition first."
    return problem(f"is `{api_version}`, in which the cluster serves no {kind}, {NO_MATCH}", fix)


def _slip(cluster: Cluster, api_version: str, kind: str) -> Problem | None:
    group = _group(api_version)
    is_reserved = not _GROUP.fullmatch(group) or group in table.groups()  # no CRD can add a kind to it
    if versions := table.versions_of(kind):
        if not (is_reserved or any(_is_slip_for(group, _group(right)) for right in versions)):
            return None
        fix = _replacement(cluster, kind, api_version) or f"Write `{max(versions, key=_maturity)}`."
        return problem(f"is {shown(api_version)}, which has no {kind}, {NO_MATCH}", fix)
    if "." in group and group not in table.groups():
        return None
    message = f"is not one that `{api_version}` has, {NO_MATCH}"
    if kind in SUCCESSORS:
        return problem(message, SUCCESSORS[kind], "kind")
    beside = [other for other in table.kind_names() if api_version in table.versions_of(other)]
    if meant := nearest(kind, table.kind_names(), 0.85) or nearest(kind, beside, 0.65):
        moved = "" if meant in beside else f", with the apiVersion `{max(table.versions_of(meant), key=_maturity)}`"
        return problem(message, f"Write `{meant}`{moved}.", "kind")
    is_doubtful = not group and kind[:1].islower() and cluster.served is None  # as the files of calicoctl have
    return problem(message, "Write the apiVersion that has this kind, or remove the object.", "kind", is_doubtful)


def _is_slip_for(group: str, right: str) -> bool:
    """Other projects have kinds of the same names, in groups such as `networking.gke.io` and `batch.volcano.sh`."""
    if group.endswith(".x-k8s.io"):
        return False
    padded = f"{right.partition('.')[0] or 'core'}.k8s.io"
    return group == padded or bool(right and nearest(group, [right], 0.9))


def _replacement(cluster: Cluster, kind: str, written: str) -> str:
    """Empty if the cluster serves the kind in no other way."""
    versions, newest = table.versions_of(kind), cluster.minors[-1:]
    if cluster.served is not None:
        usable = [other for other in versions if (other, kind) in cluster.served]
    else:
        usable = [other for other, entry in versions.items() if not (entry.off or table.lacking(entry.minors, newest))]
    best = max(usable, key=lambda other: (_group(other) == _group(written), _maturity(other)), default=written)
    return f"Write `{best}`." if best != written else ""


def _removal(api_version: str, minor: int) -> str:
    return f"is `{api_version}`, from which Kubernetes 1.{minor} removed this kind, {NO_MATCH}"


def _on(minors: Sequence[int], refusing: Sequence[int], message: str, fix: str) -> Problem:
    return problem(message, fix, is_warning=len(refusing) < len(minors))._replace(minors=refusing)


def _group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def _maturity(api_version: str) -> tuple[bool, bool, list[int]]:
    numbers = re.findall(r"\d{1,9}", api_version.rpartition("/")[2])
    return "alpha" not in api_version, "beta" not in api_version, [int(number) for number in numbers]
