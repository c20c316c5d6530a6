"""Which cluster an environment goes to. Where that would be a guess, it goes to none."""

import posixpath
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gate.readers.reading import Reading
from policies.model.files import is_inside
from policies.model.kubernetes import Sources
from policies.model.spec import EnvironmentSpec


class Target(NamedTuple):
    context: str | None = None  # None is the current one
    why_not: str = ""  # why it is not sent
    is_needed: bool = False  # it had to be sent


class Extent(NamedTuple):
    """What the command is about."""

    paths: Sequence[str] = ()
    declared: Collection[EnvironmentSpec] = ()  # by the gate.yaml of each project that is checked
    context: str | None = None  # `--context`


def name_of(sources: Sources) -> str:
    """What a GitOps tree holds goes by the name of the environment that holds the tree."""
    return sources.spec.name if sources.spec else sources.name


class Targets:
    def __init__(self, reading: Reading, extent: Extent, environments: Sequence[Sources]) -> None:
        self._reading, self._asked, self._given = reading, extent.paths, extent.context
        self._is_whole = any(is_inside(reading.index.project, path) for path in extent.paths)
        self._declared = extent.declared
        self._is_named = reading.environment is not None
        self._concerned = [one for one in environments if self._is_concerned(one) and not one.is_empty]
        self._chosen = self._deployed(self._concerned)

    def of(self, sources: Sources) -> Target | None:
        """None if the command is not about it."""
        if not self._is_concerned(sources):
            return None
        if not (sources.spec or self._is_named or self._reading.pasted or sources in self._chosen):
            return Target(why_not="nothing is seen to deploy it; name it with `--env` to send it")
        return self._declared_target(sources) if self.own_context(sources) else self._undeclared_target(sources)

    def of_command(self, context: str) -> Target:
        """A typed command goes where it says."""
        named = self._named_spec()
        return Target(context or self._given or (named.context.text if named and named.context else None))

    def claimant(self, sources: Sources, context: str) -> str | None:
        """Another environment that gate.yaml gives this context."""
        declared = (*self._declared, *self._reading.spec.environments.values())
        claims = (one.name for one in declared if one.context and one.context.text == context)
        return next((name for name in claims if name not in (name_of(sources), self._reading.environment)), None)

    @property
    def named_namespace(self) -> str:
        """Pasted text takes that of the environment that it is checked for."""
        named = self._named_spec()
        return named.namespace_name if named else ""

    def is_typed(self, sources: Sources) -> bool:
        return bool(self._reading.pasted) and not sources.spec

    def _declared_target(self, sources: Sources) -> Target:
        own, given = self.own_context(sources), self._given
        if given is None or given == own:
            return Target(own)
        why = f"its context is `{own}`, not `{given}`"
        if not self._is_named:
            is_narrowed = any(self.own_context(one) == given for one in self._chosen)
            advice = "" if is_narrowed else f"; if they are one cluster, pass `--env {name_of(sources)}` too"
            return Target(why_not=why + advice, is_needed=not is_narrowed)
        if other := self.claimant(sources, given):
            return Target(why_not=f"{why}, which is that of `{other}`", is_needed=True)
        # One `--context` cannot stand for several.
        if len({self.own_context(one) for one in self._concerned}) > 1:
            return Target(why_not=why, is_needed=all(self.own_context(one) != given for one in self._concerned))
        return Target(given)

    def _undeclared_target(self, sources: Sources) -> Target:
        names = {name_of(sources)}
        if not self._is_named:
            names.update(map(name_of, self._chosen))
            names.update(one.name for one in self._declared if self._is_whole)
        # The branches of one job share its name, and may each be for another cluster.
        loose = [one for one in self._chosen if not (one.spec or one.declared_at or self.own_context(one))]
        is_alone = len(names) == 1 and len(loose) <= 1
        if is_alone or self.is_typed(sources) or all(map(self._is_pointed_at, (sources, *self._chosen))):
            return Target(self._given)
        how = "name its folder or chart as a PATH" if len(names) == 1 else "choose it with `--env`"
        why = f"it is one of several and names no context; {how}, or give it a `context` in gate.yaml"
        is_narrowed = self._given is not None and any(self.own_context(one) == self._given for one in self._chosen)
        return Target(why_not=why, is_needed=not is_narrowed)

    def _deployed(self, concerned: list[Sources]) -> list[Sources]:
        """The best evidence stands alone: gate.yaml, then a deploy job, then a folder that is no example."""
        if self._is_named or self._reading.pasted:
            return concerned
        named = [one for one in concerned if one.spec or self._is_pointed_at(one)]
        if named or (self._declared and self._is_whole):
            return named + [one for one in concerned if one.is_real and one.context and one not in named]
        real = [one for one in concerned if one.is_real]
        return real or [one for one in concerned if not any(map(self._is_example, _parts(one)))]

    def _is_example(self, path: str) -> bool:
        index = self._reading.index
        return index.purpose(path if index.is_file(path) else posixpath.join(path, "_")) != "deployed"

    def _is_concerned(self, sources: Sources) -> bool:
        reading = self._reading
        if reading.pasted:
            return sources.is_typed or not (reading.pasted | reading.applied).isdisjoint(sources.files)
        paths = (*_parts(sources), *(text.at.path for text in sources.heredocs))
        return self._is_whole or any(is_inside(a, b) or is_inside(b, a) for a in self._asked for b in paths)

    def _is_pointed_at(self, sources: Sources) -> bool:
        """By a PATH of its own, and not by a folder that holds others too."""
        parts = {*_parts(sources), *map(posixpath.dirname, sources.files)}
        return not sources.spec and not self._is_whole and not parts.isdisjoint(self._asked)

    def own_context(self, sources: Sources) -> str:
        spec = sources.spec or self._named_spec()
        return sources.context or (spec.context.text if spec and spec.context else "")

    def _named_spec(self) -> EnvironmentSpec | None:
        return self._reading.spec.environments.get(self._reading.environment or "")


def _parts(sources: Sources) -> list[str]:
    charts = (part.text for chart in sources.charts for part in (chart.chart, *chart.values))
    return [*sources.files, *sources.overlays, *charts]
