"""What the rules about pushes, migrations, rollouts and waits share: their order, and when two names are one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from policies.apiserver.unknowns import placeholder_in
from policies.model.delivery import Deliveries, Mention, Moment, Rollout, Shipped, Workload
from policies.model.image_name import ImageName
from policies.model.pipeline import Occasion
from policies.model.roles import named
from policies.model.source import UNKNOWN, Location
from policies.model.symbols import changes_each_run, may_equal, names_in, spelled
from policies.rule import example_deployment
from policies.rules.ci._jobs import follows_failure

ROLLING = ("Deployment", "StatefulSet", "DaemonSet", "Rollout")
_STAGES = r"(?<![a-z])(prod|prd|stag|stg|dev|qa|uat|test|preview|review|sandbox|demo|e2e)"

STEPS = "on: push\njobs:\n  deploy:\n    runs-on: ubuntu-latest\n    steps:\n      - run: |\n"
WEB = {"k8s/web.yaml": example_deployment('image: "example.com/web:1.0"')}


def script(*lines: str) -> str:
    """A workflow for a rule's example."""
    return STEPS + "".join(f"          {line}\n" for line in lines)


def called(when: Moment) -> str:
    return f"`{spelled(named(when.command)) if when.command else when.step.action}`"


def precedes(one: Moment, other: Moment) -> bool:
    if one.pipeline is not other.pipeline or one.job.id == other.job.id:
        return one.job is other.job and one.order < other.order
    return one.job.id in other.earlier


def is_rollback(when: Moment) -> bool:
    is_named = re.match(r"(?i)roll.?back|revert", when.job.id)
    return bool(is_named) or follows_failure(when.job) or follows_failure(when.step)


def race(one: Moment, other: Moment) -> Literal["sure", "likely", ""]:
    """Whether one event starts both, and neither waits for the other. `one` is the deploy."""
    is_apart = one.pipeline is not other.pipeline
    if (not is_apart and one.job.id == other.job.id) or precedes(one, other) or precedes(other, one):
        return ""
    # A need that is out of sight may wait for the other, and one that is misspelt is reported as that.
    known = {part for job in one.pipeline.jobs for part in (job.id, job.id.partition("/")[0])}
    if is_rollback(one) or not known.issuperset(one.job.needs):
        return ""
    shared = _started_together(one, other) if is_apart else _occasions(one) & _occasions(other)
    if any(True in (one.job.runs.get(occasion, True), other.job.runs.get(occasion, True)) for occasion in shared):
        return "sure"
    conditions = {when.job.condition.text if when.job.condition else "" for when in (one, other)}
    if not shared or (len(conditions) > 1 and all("inputs" in text for text in conditions)):
        return ""
    return "sure" if len(conditions) == 1 and "" not in conditions else "likely"


def _started_together(one: Moment, other: Moment) -> set[Occasion]:
    """Of two GitHub workflows. One with no filter starts on each ref that the other names."""
    ours, theirs = (
        {own for own in _occasions(when) if own.event in ("push", "release") and when.job.platform == "github"}
        for when in (one, other)
    )
    unfiltered = {Occasion("push", "refs/heads/other"), Occasion("push", "refs/tags/other")}
    if unfiltered <= ours or unfiltered <= theirs:
        return {own for own in (theirs if unfiltered <= ours else ours) if own.event == "push"}
    return ours & theirs


def _occasions(when: Moment) -> set[Occasion]:
    """Those on which it may start with no person's click."""
    job, earlier = when.job, [other for other in when.pipeline.jobs if other.id in when.earlier]
    if job.is_manual:
        return set()
    return set(when.pipeline.may_run(job, *(() if job.platform == "gitlab" or job.outlives_needs else earlier)))


def is_same_stage(one: Moment, other: Moment) -> bool:
    """Whether nothing says that `one` is for staging or for tests, say, and the other is not."""
    ours, theirs = _stages(one), _stages(other)
    if (ours and theirs) or (ours - {"prod"} and one.job is not other.job):
        return not ours.isdisjoint(theirs)
    here, there = one.job.environment, other.job.environment
    return not (here and there) or may_equal(here.text, there.text)


def is_other_stage(one: Moment, other: Moment) -> bool:
    """For a later job that may be checking on this one. A job of tests may check on any."""
    ours, theirs = _stages(one), _stages(other) - {"test", "e2e"}
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _stages(when: Moment) -> set[str]:
    job = when.job
    namespaces = when.command.options("-n", "--namespace") if when.command else []
    texts = (*(one.text for one in namespaces), when.step.name, job.environment.text if job.environment else "", job.id)
    found = (re.findall(_STAGES, text.lower()) for text in (*texts, when.pipeline.path.rpartition("/")[2]))
    return {{"prd": "prod", "stg": "stag"}.get(word, word) for word in next(filter(None, found), ())}


def may_be_named(one: str, other: str) -> bool:
    return may_equal(one, other) or bool(placeholder_in(one) or placeholder_in(other))


def may_be(one: Workload, other: Workload) -> bool:
    """Whatever their namespaces."""
    return (one.kind == other.kind or "" in (one.kind, other.kind)) and may_be_named(one.name, other.name)


def may_share_namespace(one: Workload, other: Workload) -> bool:
    return "" in (one.namespace, other.namespace) or may_be_named(one.namespace, other.namespace)


def covers(wait: Mention, workload: Workload) -> bool:
    """Pods are picked by labels that are not followed, so a wait for any may be for its own."""
    return wait.target.kind == "Pod" or may_be(wait.target, workload)


def final_images(deliveries: Deliveries, rollout: Rollout) -> Iterator[Shipped]:
    """Those that no later command may replace."""
    job, is_apply = rollout.job, rollout.verb == "apply"
    later = [
        other
        for other in deliveries.rollouts
        if (other.verb != "restart" if other.when.job is job else is_apply and other.verb in ("set-image", "patch"))
        and precedes(rollout.when, other.when)
    ]
    by_name: dict[str, list[Workload]] = {}
    for workload in (workload for other in later for workload in other.workloads):
        by_name.setdefault(UNKNOWN if UNKNOWN in workload.name else workload.name, []).append(workload)
    for one in rollout.images if rollout.verb != "restart" else ():
        others = (*by_name.get(one.workload.name, ()), *by_name.get(UNKNOWN, ()))
        if not any(may_be(one.workload, other) and may_share_namespace(one.workload, other) for other in others):
            yield one


def has_failed_edit(rollout: Rollout) -> bool:
    """ci/failed-edit reports the cause of whatever else is wrong with its images."""
    return any(slip.kind in ("idle", "delimiter", "emptied") for slip in rollout.slips)


def placeholder_of(image: str) -> str:
    """A tag may hold capitals, so it counts only if its words say so."""
    word = re.search(
        r"(?<![^:/])(?:[A-Z]+[_-])*(?:TAG|IMAGE|VERSION|SHA|PLACEHOLDER|REPLACE_?ME)(?:[_-][A-Z]+)*(?![^:/])", image
    )
    return placeholder_in(image) or (word[0] if word else "")


@lru_cache(maxsize=4096)
def parts(image: str) -> tuple[str, str]:
    """Its repository and its tag. With a digest, or an unknown end, the tag is unknown."""
    name = ImageName.parse(image)
    is_open = name.digest or (not name.tag and UNKNOWN in name.basename)
    return name.repository.lower(), UNKNOWN if is_open else name.tag or "latest"


def may_be_image(one: str, other: str) -> bool:
    return all(map(may_equal, parts(one), parts(other)))


def is_same_repository(one: str, other: str) -> bool:
    """Their registries may be unknown, but not their own names."""
    ours, theirs = parts(one)[0], parts(other)[0]
    name = ours.rpartition("/")[2]
    return may_equal(ours, theirs) and name == theirs.rpartition("/")[2] and not name.endswith(UNKNOWN)


def is_floating(tag: str) -> bool:
    return UNKNOWN not in tag and not re.search(r"\d", tag)


def is_new_each_run(image: str) -> bool:
    return changes_each_run(parts(image)[1])


def is_made_by_this_run(when: Moment, image: str) -> bool:
    """Also one that is named after the git tag which starts the run."""
    names, occasions = names_in(parts(image)[1]), when.pipeline.may_run(when.job)
    is_release = bool(occasions) and all(one.event == "release" or "refs/tags/" in one.ref for one in occasions)
    return is_new_each_run(image) or "$CI_COMMIT_TAG" in names or (is_release and "ref name" in names)


def places_of(rollout: Rollout, one: Shipped) -> tuple[Location, ...]:
    return one.written.at, rollout.at.labelled("deploys it"), *rollout.when.places[1:]
