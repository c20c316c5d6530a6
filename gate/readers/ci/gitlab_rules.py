"""Which pipelines hold a GitLab job: its `rules`, `only` and `except`, tried on each kind of push."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import islice, product
from typing import NamedTuple

from gate.readers.ci.gitlab_config import Configuration
from gate.readers.ci.gitlab_expressions import Variables, all_of, any_of, holds, literals_in, matches
from policies.model.node import Node
from policies.model.pipeline import Absence, Occasion
from policies.model.source import UNKNOWN

_MERGE_REQUEST = "merge_request_event"
_SOURCES = {"merge_requests": _MERGE_REQUEST, "schedules": "schedule", "triggers": "trigger", "pushes": "push"}
_NAMES_REF = ("CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME", "CI_COMMIT_REF_SLUG")
_MAX_TRIED = 600


class _Push(NamedTuple):
    occasion: Occasion
    variables: Variables
    changed: str | None = None  # the one file that it changes; None when that is left open


class Filters:
    def __init__(self, config: Configuration, jobs: Mapping[str, Node]) -> None:
        self._config, self._jobs = config, jobs
        self._known: dict[str, Variables] = {}
        self._workflow = list(config.flattened(config.root["workflow"]["rules"]))
        self._texts = {name: self._conditions(job) for name, job in jobs.items()}
        self._shared = [rule["if"].text for rule in self._workflow]
        texts = list(dict.fromkeys((*self._shared, *(text for own in self._texts.values() for text in own))))
        branches = [name for text in texts for variable in _NAMES_REF for name in literals_in(text, variable)]
        self._default = next((name for name in ("main", "master", "develop") if name in branches), "main")
        found = [Occasion("push", f"refs/heads/{name}") for name in (self._default, *branches[:20], "other")]
        if re.search(r"CI_COMMIT_TAG|\btags\b", written := " ".join(texts)):
            tags = [name for text in texts for name in literals_in(text, "CI_COMMIT_TAG")] or ["v1.0.0"]
            found += (Occasion("push", f"refs/tags/{name}") for name in tags[:5])
        found += [Occasion(_MERGE_REQUEST)] * bool(re.search("(?i)merge_request", written))
        others = (event for event in ("schedule", "web", "trigger", "api") if re.search(rf"\b{event}s?\b", written))
        found += (Occasion(event, f"refs/heads/{self._default}") for event in others)
        self.occasions = tuple(one for one in dict.fromkeys(found) if self._starts(self._push(one)) is not False)

    def runs(self, name: str) -> dict[Occasion, bool | None]:
        return {one: self._holds_job(name, self._push(one)) for one in self.occasions}

    def absence(self, name: str, need: Node) -> Absence | None:
        """A pipeline that holds the job, and not the one that it needs."""
        job, needed = self._jobs[name], self._jobs[need.text]
        filters = [needed[key] for key in ("rules", "only", "except", "when")]
        if [one.value for one in filters[:3]] == [job[key].value for key in ("rules", "only", "except")]:
            return None
        texts = (*self._shared, *self._texts[name], *self._texts[need.text])
        tried: dict[Occasion, list[tuple[bool, str]]] = {}
        for push, depends_on in islice(self._pushes(name, need.text, texts), _MAX_TRIED):
            if self._holds_job(name, push) and self._starts(push):
                tried.setdefault(push.occasion, []).append((self._holds_job(need.text, push) is False, depends_on))
        always = [one for one, outcomes in tried.items() if all(is_absent for is_absent, _ in outcomes)]
        always = [one for one in always if self._holds_job(need.text, self._push(one)) is False]
        at = next((one.key_at for one in filters if one), self._config.root[need.text].key_at)
        # A job with no condition of its own is in the pipelines of side branches by accident.
        chosen = [one for one in always if self._texts[name] and one.event == "push" and "/other" not in one.ref]
        if always:
            is_meant = len(always) == len(tried) or (bool(chosen) and not any("/other" in one.ref for one in tried))
            return Absence(name, need.as_value(), at, (chosen or always)[0], is_meant_to_run=is_meant)
        sometimes = ((one, why) for one, outcomes in tried.items() for is_absent, why in outcomes if is_absent)
        return next((Absence(name, need.as_value(), at, *found) for found in sometimes), None)

    def _pushes(self, name: str, needed: str, texts: Sequence[str]) -> Iterator[tuple[_Push, str]]:
        written = " ".join(texts)
        named = dict.fromkeys(re.findall(r"\$\{?(\w+)", written))
        free = [one for one in named if re.fullmatch(r"CI_COMMIT_(MESSAGE|TITLE)|(?!CI_|GITLAB_)\w+", one)]
        free = [one for one in free if not any(one in self._variables(job) for job in (name, needed))]
        values = [[None, *(value for text in texts for value in literals_in(text, one)), "other"] for one in free]
        owners = (*self._workflow, *self._clauses(self._jobs[name]), *self._clauses(self._jobs[needed]))
        files = ["\0", *(_example_of(pattern) for owner in owners for pattern in self._patterns(owner))]
        has_changes = any(self._patterns(clause) for clause in self._clauses(self._jobs[needed]))
        own = [one for one in free if one in " ".join(self._texts[needed])]
        for choice, changed, occasion in product(product(*values[:4]), files, self.occasions):
            if occasion.event == "push" or re.search(rf"(?i){occasion.event[:13]}", written):
                push = self._push(occasion)
                variables = {**push.variables, **dict(zip(free, choice, strict=False))}
                yield _Push(occasion, variables, changed), "changes" if has_changes or not own else f"${own[0]}"

    def _push(self, occasion: Occasion) -> _Push:
        kind, _, name = occasion.ref.removeprefix("refs/").partition("/")
        of_request = UNKNOWN if occasion.event == _MERGE_REQUEST else None
        variables = {
            "CI_PIPELINE_SOURCE": occasion.event,
            "CI_DEFAULT_BRANCH": self._default,
            "CI_COMMIT_BRANCH": name if kind == "heads" else None,
            "CI_COMMIT_TAG": name if kind == "tags" else None,
            "CI_OPEN_MERGE_REQUESTS": of_request and "1",
            **dict.fromkeys(_NAMES_REF[1:], name or "other"),
            **dict.fromkeys(("CI_MERGE_REQUEST_ID", "CI_MERGE_REQUEST_IID"), of_request and "1"),
            **{f"CI_MERGE_REQUEST_{end}_BRANCH_NAME": of_request for end in ("SOURCE", "TARGET")},
        }
        return _Push(occasion, variables)

    def _variables(self, name: str) -> Variables:
        """Those that the file gives a job, or for no name the workflow."""
        if name not in self._known:
            self._known[name] = self._read_variables(name)
        return self._known[name]

    def _read_variables(self, name: str) -> Variables:
        written = (
            pair for owner in (self._config.root, self._jobs.get(name)) if owner for pair in owner["variables"].items()
        )
        values = {key: (node["value"] or node).text for key, node in written}
        sometimes = {key: UNKNOWN for rule in self._workflow for key, _ in rule["variables"].items()}
        matrix = self._jobs[name]["parallel"]["matrix"] if name else ()
        sometimes |= {key: UNKNOWN for row in matrix for key, _ in row.items()}
        return {key: UNKNOWN if "$" in text else text for key, text in values.items()} | sometimes

    def _starts(self, push: _Push) -> bool | None:
        variables = {**self._variables(""), **push.variables}
        return self._by_rules(self._workflow, push._replace(variables=variables)) if self._workflow else True

    def _holds_job(self, name: str, push: _Push) -> bool | None:
        job = self._jobs[name]
        push = push._replace(variables={**self._variables(name), **push.variables})
        if "rules" in job:
            return self._by_rules(list(self._config.flattened(job["rules"])), push)
        only, left_out = (self._config.resolved(job[key]) for key in ("only", "except"))
        by_default = bool(self._workflow) or push.occasion.event != _MERGE_REQUEST
        is_left_out = any_of(self._tests(left_out, push))
        is_in = all_of(self._tests(only, push)) if only else by_default
        return all_of((is_in, None if is_left_out is None else not is_left_out, job["when"].text != "never"))

    def _by_rules(self, rules: Sequence[Node], push: _Push) -> bool | None:
        outcomes: set[bool] = set()
        for rule in rules:
            applies = all_of(self._tests(rule, push)) if isinstance(rule.value, dict) else None
            outcomes.update(() if applies is False else [rule["when"].text != "never"])
            if applies:
                break
        else:
            outcomes.add(False)
        return outcomes.pop() if len(outcomes) == 1 else None

    def _tests(self, clause: Node, push: _Push) -> Iterator[bool | None]:
        """What each key of a rule, an `only` or an `except` says."""
        if refs := list(self._config.flattened(clause if isinstance(clause.value, list) else clause["refs"])):
            yield any_of(_is_ref(ref.text, push) for ref in refs)
        if expressions := [one for one in (clause["if"], *clause["variables"]) if one]:
            yield any_of(holds(self._config.resolved(one).text, push.variables) for one in expressions)
        if "exists" in clause or "kubernetes" in clause:
            yield None
        # With no push to compare, every `changes` is true.
        is_compared = push.occasion.event in ("push", _MERGE_REQUEST) and "refs/tags/" not in push.occasion.ref
        if (patterns := self._patterns(clause)) and (is_compared or "compare_to" in clause["changes"]):
            yield None if push.changed is None else any_of(_covers(one, push.changed) for one in patterns)
        elif patterns:
            yield True

    def _patterns(self, clause: Node) -> list[str]:
        changes = self._config.resolved(clause["changes"])
        return [pattern.text or "$" for pattern in self._config.flattened(changes["paths"] or changes)]

    def _clauses(self, job: Node) -> list[Node]:
        return [*self._config.flattened(job["rules"]), *(job[key] for key in ("only", "except") if job[key])]

    def _conditions(self, job: Node) -> list[str]:
        """As expressions, for the names that they mention."""
        texts: list[str] = []
        for clause in self._clauses(job):
            texts += (self._config.resolved(one).text for one in (clause["if"], *clause["variables"]) if one)
            for ref in (one.text for one in (*clause, *clause["refs"])):
                is_name = ref not in (*_SOURCES, "branches", "tags", "web", "api")
                texts.append(f"$CI_COMMIT_BRANCH == {ref if ref[:1] == '/' else repr(ref)}" if is_name else ref)
        return texts


def _is_ref(text: str, push: _Push) -> bool | None:
    event, ref = push.occasion
    if "@" in text or not text:
        return None
    if text in ("branches", "tags"):
        return ref.startswith("refs/tags/" if text == "tags" else "refs/heads/")
    name = ref.split("/", 2)[-1]
    return _SOURCES.get(text, text) == event or (
        bool(ref) and (matches(name, text) if text[0] == "/" else name == text)
    )


def _example_of(pattern: str) -> str:
    return re.sub(r"\{([^,}]*)[^}]*\}", r"\1", pattern).replace("**/", "").replace("*", "x")


def _covers(pattern: str, path: str) -> bool | None:
    if "$" in pattern + path:
        return _example_of(pattern) == path or (None if path != "\0" else False)
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        return any_of(_covers(pattern.replace(choice[0], one, 1), path) for one in choice[1].split(",")[:8])
    return fnmatchcase(path, pattern.replace("**/", "*"))
