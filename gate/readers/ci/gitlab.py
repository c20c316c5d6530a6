"""The jobs of a GitLab pipeline."""

import re
from collections.abc import Iterator, Mapping, Sequence

from gate.readers.ci.blanks import Blanks
from gate.readers.ci.documents import may_be_for_windows
from gate.readers.ci.gitlab_config import Configuration, without_inputs
from gate.readers.ci.gitlab_handover import lost_variables
from gate.readers.ci.gitlab_rules import Filters
from gate.readers.ci.matrix import Combination, crossed, representative
from gate.readers.ci.references import in_order, refuse_unknown
from gate.readers.reading import Reading
from gate.readers.shell import read_script
from gate.readers.yaml.load import Reference
from policies.model.node import Node
from policies.model.pipeline import UNTAGGED, Container, Job, Lock, Pipeline, Step
from policies.model.shell import CHECKOUT, Place
from policies.model.source import UNKNOWN, Env, JoinedText, Location, Text, Value
from policies.model.symbols import symbol

_KEYWORDS = ("default", "include", "stages", "types", "variables", "workflow", "spec")
_OLD_DEFAULTS = ("image", "services", "cache", "before_script", "after_script")
_NEEDS_ELSEWHERE = ("optional", "project", "pipeline")
_ONE_OF = r": \[| \d+/\d+$"
_PER_RUN = r"CI_(COMMIT_(SHORT_)?SHA|PIPELINE_I?ID|JOB_ID)"
_SHELL = ("bash", "-eo", "pipefail")


def read_gitlab(reading: Reading, root: str, paths: Sequence[str]) -> list[Pipeline]:
    """Child pipelines are read too. Their parent hands them variables, so theirs are never all known."""
    pipelines = []
    waiting, read = [([path], False) for path in paths], set[str]()
    for files, is_child in waiting:
        if files and not read.issuperset(files):
            with reading.guard(files[0]):
                reader = _Reader(reading, Configuration(reading, root, files), is_child)
                read.update(reader.config.files)
                pipelines.append(reader.pipeline(files[0]))
                waiting += [(children, True) for children in reader.children()]
    return pipelines


class _Reader:
    def __init__(self, reading: Reading, config: Configuration, is_child: bool) -> None:
        self._reading, self.config = reading, config
        names = (name for name, node in config.root.items() if isinstance(node.value, dict) and name[:1] != ".")
        self._jobs = {name: config.entry(name) for name in names if name not in (*_KEYWORDS, *_OLD_DEFAULTS)}
        hands_on = any(job["artifacts"]["reports"]["dotenv"] for job in self._jobs.values())
        self._is_open = reading.spec.ci_variables is None or hands_on or is_child or not config.complete
        self._is_whole = config.only_adds_scans and not is_child  # nothing out of sight adds rules or variables
        self._filters = Filters(config, self._jobs)
        self._pinning = {name for name, job in self._jobs.items() if not self._setting(job, "interruptible").value}
        self._optional = {name for name, job in self._jobs.items() if _is_optional(job, config)}
        self._lost: dict[str, dict[str, Value]] = {}  # by job: the marks of the variables that never reach it

    def pipeline(self, path: str) -> Pipeline:
        jobs, blanks = tuple(self.jobs()), Blanks()
        pipeline = Pipeline(path, jobs, occasions=self._filters.occasions)
        if not self._is_whole or self._reading.is_symbolic:
            return pipeline
        lost = list(lost_variables(jobs, self._jobs, self.config.root["variables"]))

        def read_again() -> Iterator[Job]:
            for name, blank in lost:
                self._lost.setdefault(name, {})[blank.name[1:]] = Value(blanks.text_for(blank), blank.at)
            return self.jobs()

        needs = ((name, need) for name, job in self._jobs.items() for need in self._own_needs(job))
        absences = (self._filters.absence(name, need) for name, need in needs if need.text in self._jobs)
        return pipeline._replace(
            blanks=tuple(blanks.traced(self._reading, jobs, read_again) if lost else ()),
            absences=tuple(filter(None, absences)),
        )

    def children(self) -> Iterator[list[str]]:
        for job in self._jobs.values():
            yield list(self.config.local_files(job["trigger"]["include"]))

    def jobs(self) -> Iterator[Job]:
        listed = [stage.text for stage in self.config.flattened(self.config.root["stages"])]
        order = {stage: rank for rank, stage in enumerate((".pre", *(listed or ("build", "test", "deploy")), ".post"))}
        ranks = {name: order.get(job["stage"].text or "test", 0) for name, job in self._jobs.items()}
        if self.config.complete:
            self._refuse_dangling(order, ranks)
        for name, node in self._jobs.items():
            rules = list(self.config.flattened(node["rules"]))
            if node["when"].text == "never" or (rules and all(rule["when"].text == "never" for rule in rules)):
                continue
            job = self._job(name, node, rules, ranks)
            entries = self.config.flattened(node["parallel"]["matrix"])
            rows = [row for entry in entries for row in crossed({k: v.one_or_many() for k, v in entry.items()})]
            for row in representative(rows):
                yield self._with_scripts(job, node, self._env(name, node, rules, row))._replace(
                    matrix={key: value.as_value() for key, value in row.items()}
                )

    def _job(self, name: str, node: Node, rules: list[Node], ranks: dict[str, int]) -> Job:
        """What every row of its matrix shares. `ranks` has the place of each job's stage."""
        named = ((need["job"] or need, need["optional"].value) for need in self.config.flattened(node["needs"]))
        needs = [one.text for one, optional in named if one.text in ranks or not (optional and self._is_whole)]
        always = (rule["when"] for rule in rules if rule["when"].text == "always")
        earlier = [other for other in ranks if ranks[other] < ranks[name]]
        group = node["resource_group"]
        artifacts = self.config.flattened(self._setting(node, "artifacts")["paths"])
        return Job(
            name,
            self.config.root[name].key_at,
            "gitlab",
            needs=tuple(needs if "needs" in node else earlier),
            condition=next(always, node["when"]).optional(),
            tolerated=_tolerance(node, rules),
            runs=self._filters.runs(name) if self._is_whole and not self._lost else {},
            is_manual=all((rule["when"] or node["when"]).text in ("manual", "never") for rule in rules or [node]),
            locks=(Lock(group.at, bool(re.search(_PER_RUN, group.text))),) if group else (),
            cancelled_by=self._cancelled_by(node, earlier),
            artifacts=tuple(path.as_value() for path in artifacts),
            has_cache=bool(self._setting(node, "cache")),
            is_partial=not self.config.only_adds_scans or "script" not in node,
            receives=self._receives(node, earlier),
            passes_over=() if "needs" in node else tuple(one for one in earlier if one in self._optional),
        )

    def _own_needs(self, job: Node) -> list[Node]:
        """Those that must be in the same pipeline."""
        needs = self.config.flattened(job["needs"])
        return [need["job"] or need for need in needs if not any(need[key].value for key in _NEEDS_ELSEWHERE)]

    def _receives(self, job: Node, earlier: Sequence[str]) -> tuple[str, ...] | None:
        needs = list(self.config.flattened(job["needs"]))
        is_stray = any(re.split(_ONE_OF, need.text)[0] not in self._jobs for need in self._own_needs(job))
        if not self._is_whole or is_stray or any("project" in need or "pipeline" in need for need in needs):
            return None
        if "dependencies" in job:
            return tuple(re.split(_ONE_OF, one.text)[0] for one in self.config.flattened(job["dependencies"]))
        given = ((need["job"] or need).text for need in needs if need["artifacts"].value is not False)
        return tuple(re.split(_ONE_OF, name)[0] for name in given) if "needs" in job else tuple(earlier)

    def _cancelled_by(self, job: Node, earlier: Sequence[str]) -> Location | None:
        """By default a pipeline is left alone once any job has started that is not `interruptible`."""
        workflow = self.config.root["workflow"]
        mode = workflow["auto_cancel"]["on_new_commit"].text
        if mode == "none" or any("auto_cancel" in rule for rule in workflow["rules"]):
            return None
        setting = self._setting(job, "interruptible")
        if setting.value is not True or any("interruptible" in rule for rule in job["rules"]):
            return None
        return setting.key_at if mode == "interruptible" or self._pinning.isdisjoint(earlier) else None

    def _refuse_dangling(self, stages: Mapping[str, int], ranks: Mapping[str, int]) -> None:
        reading, jobs = self._reading, self._jobs
        refuse_unknown(reading, "GitLab", "stage", (job["stage"] for job in jobs.values()), stages)
        needs = {name: self._own_needs(job) for name, job in jobs.items()}
        sources = {name: list(self.config.flattened(job["dependencies"])) for name, job in jobs.items()}
        own = (need for name in jobs for need in (*needs[name], *sources[name]))
        in_order(reading, "GitLab", needs)
        # A job of a matrix is needed as `name: [value]`, and one of several as `name 1/3`.
        refuse_unknown(reading, "GitLab", "job", (need for need in own if not re.search(_ONE_OF, need.text)), jobs)
        for name, job in jobs.items():
            named = [(need["job"] or need).text for need in self.config.flattened(job["needs"])]
            for need in (*needs[name], *sources[name]) if (job["stage"].text or "test") in stages else ():
                if ranks.get(need.text, 0) > ranks[name]:
                    message = f"GitLab refuses this file: `{name}` needs `{need.text}`, which is in a later stage"
                    reading.refuse("workflow", message, "Reorder the stages, or move one of the jobs.", need.at)
                elif named and need.text in jobs and need.text not in named:
                    message = f"GitLab refuses this file: the dependency `{need.text}` is not among the job's `needs`"
                    reading.refuse("workflow", message, "Add it to `needs`.", need.at)
            if not any(key in job for key in ("script", "scripts", "run", "trigger", "extends")):
                message = f"GitLab refuses this file: the job `{name}` has no `script`"
                reading.refuse(
                    "workflow", message, "Add one, or start its name with `.`.", self.config.root[name].key_at
                )

    def _with_scripts(self, job: Job, node: Node, env: Env) -> Job:
        image, environment = self._setting(node, "image"), node["environment"]["name"] or node["environment"]
        main = [*self._lines(node, "before_script"), *self._lines(node, "script")]
        after = self._setting(node, "after_script")
        steps = [self._step("script", main, node, env)] if main else []
        if lines := self._lines(node, "after_script"):
            steps.append(self._step("after_script", lines, node, env)._replace(tolerated=after.key_at))
        tags = [tag.text for tag in self.config.flattened(self._setting(node, "tags"))]
        strategy = env.values.get("GIT_STRATEGY")
        container = Container(_expanded(image["name"] or image, env.values), keeps_entrypoint="entrypoint" not in image)
        return job._replace(
            steps=tuple(steps),
            runner=next((tag for tag in tags if tag.startswith("saas-linux")), "") if tags else UNTAGGED,
            no_checkout=strategy.at if strategy and strategy.text in ("none", "empty") else None,
            environment=_expanded(environment, env.values) if environment.text else None,
            container=container if image else None,
            services=tuple(
                Container(_expanded(service["name"] or service, env.values), env.values, service["alias"].text)
                for service in self.config.flattened(self._setting(node, "services"))
            ),
        )

    def _step(self, name: str, lines: Sequence[Text], node: Node, env: Env) -> Step:
        tags = " ".join(tag.text for tag in self.config.flattened(self._setting(node, "tags"))).lower()
        shell = ("pwsh",) if re.search(r"windows|\bwin\d*\b|powershell|pwsh", tags) else _SHELL
        text, place = JoinedText(lines), Place(mounts=((CHECKOUT, self.config.folder),))
        is_exact = UNKNOWN not in text.value and not may_be_for_windows(text.value)
        script = read_script(self._reading, text, env, place, shell, is_exact)
        return Step(name, node[name].key_at if node[name] else text.at, env, script)

    def _lines(self, node: Node, key: str) -> list[Text]:
        lines = []
        for line in self.config.flattened(self._setting(node, key)):
            if isinstance(line.value, Reference):
                lines.append(Text(f"eval {UNKNOWN}", line.at))
            elif line.text:
                written = line.written
                lines.append(written.rewritten(without_inputs(written.value)))
        return lines

    def _setting(self, node: Node, key: str) -> Node:
        if key in node or not _inherits(node["inherit"]["default"], key):
            return self.config.resolved(node[key])
        return self.config.resolved(self.config.root["default"][key] or self.config.root[key])

    def _env(self, job_id: str, node: Node, rules: Sequence[Node], row: Combination) -> Env:
        root, resolved = self.config.root, self.config.resolved
        shared = {
            key: value
            for key, value in resolved(root["variables"]).items()
            if _inherits(node["inherit"]["variables"], key)
        }
        written = {
            key: resolved(value["value"] or value)
            for key, value in (shared | dict(resolved(node["variables"]).items()) | dict(row)).items()
        }
        sometimes = (rule["variables"] for rule in (*self.config.flattened(root["workflow"]["rules"]), *rules))
        unknown = {
            key: value.key_at
            for source in (*sometimes, node["secrets"], self._setting(node, "id_tokens"))
            for key, value in source.items()
        }
        # The project's own variables win over the file's.
        unknown |= self._reading.spec.ci_variables or {}
        values = {"CI_PROJECT_DIR": Value(CHECKOUT, node.at)}
        values |= {key: Value(UNKNOWN, at) for key, at in unknown.items()}
        values |= self._lost.get(job_id, {})
        if self._reading.is_symbolic:
            used = {name for value in written.values() for name in re.findall(r"\$\{?(\w+)", value.text)}
            values |= {name: Value(symbol(f"${name}"), node.at) for name in sorted(used - {*written, *values})}
        for _ in range(2):  # one variable may use another that stands below it
            values |= {key: _expanded(value, values) for key, value in written.items() if key not in unknown}
        return Env(values, self._is_open)


def _is_optional(job: Node, config: Configuration) -> bool:
    """Whether later stages pass over it. By default `when: manual` holds them back only beside `rules`."""
    rules = [rule for rule in config.flattened(job["rules"]) if rule["when"].text != "never"]
    return all(
        (rule["when"] or job["when"]).text == "manual"
        and (rule["allow_failure"] or job["allow_failure"]).value in ((True,) if rules else (True, None))
        for rule in rules or [job]
    )


def _inherits(setting: Node, name: str) -> bool:
    return name in setting.value if isinstance(setting.value, list) else setting.value is not False


def _expanded(node: Node, values: Mapping[str, Value]) -> Value:
    def replace(found: re.Match[str]) -> str:
        value = values.get(found[1] or found[2])
        return "$" if found[0] == "$$" else value.text if value else UNKNOWN

    text = without_inputs(node.text) if not isinstance(node.value, dict | list) else UNKNOWN
    if (whole := re.fullmatch(r"\$\{?(\w+)\}?", text)) and whole[1] in values:
        return values[whole[1]]
    return Value(re.sub(r"\$\$|\$\{(\w+)\}|\$(\w+)", replace, text)[:10_000], node.at)


def _tolerance(node: Node, rules: Sequence[Node]) -> Location | None:
    """On a manual job, `allow_failure` only keeps the pipeline from waiting for a person, who sees it fail."""
    for rule in [rule for rule in rules if rule["when"].text != "never"] or [node]:
        setting = rule["allow_failure"] if "allow_failure" in rule else node["allow_failure"]
        allows = setting.value is True or any(code.value == 1 for code in setting["exit_codes"].one_or_many())
        if allows and (rule["when"] or node["when"]).text != "manual":
            return setting.key_at
    return None
