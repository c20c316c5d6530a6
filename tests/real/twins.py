"""A faulty repository and its correct twin in one text, where `«bad¦good»` marks how they differ."""

import re
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from gate.workflows.check import check_files
from gate.workflows.request import Request, Target
from tests.engine import tag_of
from tests.support import as_bytes, in_memory

APPLY = "kubectl apply -f k8s"
_DEPLOYING = ("k8s/", "chart/", "gate.yaml")


class Twins(NamedTuple):
    rule: str  # with `?` after it if it only warns
    fails: str  # a pattern for what the real thing says of the bad twin
    files: Mapping[str, str | bytes]  # a path that ends in `*` is executable
    works: str = ""  # a pattern for what it says of the good twin
    script: str = APPLY  # what deploys it to a node
    ask: Callable | None = None  # a further question to the node, whose answer the patterns see
    comes_up: bool = False  # whether the pods of the bad twin do

    def both(self):
        return [{_pick(path, side): _pick(text, side) for path, text in self.files.items()} for side in (r"\1", r"\2")]

    def assert_judged(self, bad, good):
        """The whole gate lets the good twin pass, and has just one thing more to say of the bad one."""
        of_bad, of_good = _verdicts(bad), _verdicts(good)
        assert [rule for rule in of_bad if rule not in of_good] == [self.rule], of_bad
        assert all(rule.endswith("?") for rule in of_good), of_good

    def assert_shown(self, action):
        """`action` takes a twin's files to the engine."""
        self.assert_judged(*self.both())
        bad, good = at_once(action, self.both())
        assert bad.returncode != 0 and re.search(self.fails, bad.stdout), bad.stdout
        assert good.returncode == 0 and re.search(self.works, good.stdout), good.stdout


def image(outline, beside=()):
    """` | ` separates the Dockerfile's lines."""
    return {"Dockerfile": outline.replace(" | ", "\n") + "\n", **dict(beside)}


def pipeline(*script):
    """GitLab's, whose scripts need no runner."""
    lines = "".join(f"    - |\n      {line}\n" for line in script)
    return {".gitlab-ci.yml": f"deploy:\n  stage: deploy\n  script:\n{lines}"}


def at_once(action, items):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(action, items))


def assert_shown_on(node, subtests, table):
    """Deploys all the twins together, each in its own namespace, and once only where several are the same."""
    pairs = [_with_pipelines(twins) for twins in table]
    distinct = {repr(one): one for pair in pairs for one in pair}
    node.build((one.tag, one.files) for one in distinct.values())
    namespaces = dict(zip(distinct, node.namespaces(len(distinct)), strict=True))
    done = at_once(lambda key: node.deploy(namespaces[key], distinct[key].files, distinct[key].script), distinct)
    deploys = dict(zip(distinct, done, strict=True))

    def mismatch(twins, pair, states):
        """The good twin is looked at first: once it works, the bad one has had the time to."""
        for repository, pattern, is_good in ((pair[1], twins.works, True), (pair[0], twins.fails, False)):
            deployed, state = deploys[repr(repository)], states[repr(repository)]
            text = f"{deployed.output}\n{state.text}"
            if state.is_up != (is_good or twins.comes_up) or (is_good and not deployed.output.endswith("exit 0")):
                return f"the {'good' if is_good else 'bad'} twin is {'up' if state.is_up else 'not up'}: {text}"
            if not re.search(pattern, text := f"{text}\n{twins.ask(deployed, state) if twins.ask else ''}", re.S):
                return f"no `{pattern}` in: {text}"
        return None

    unmet, deadline = dict.fromkeys(range(len(table))), time.monotonic() + 120
    while unmet and time.monotonic() < deadline:
        time.sleep(1)  # between looks, which take the pods' CPU
        states = dict(zip(distinct, node.states(namespaces.values()), strict=True))
        unmet = {index: why for index in unmet if (why := mismatch(table[index], pairs[index], states))}
    for index, (twins, pair) in enumerate(zip(table, pairs, strict=True)):
        with subtests.test(f"{twins.rule}: {twins.fails}"):
            assert index not in unmet, unmet[index]
            twins.assert_judged(*(one.files for one in pair))


class _Repository(NamedTuple):
    tag: str
    files: dict[str, str]
    script: str


def _with_pipelines(twins):
    """Each Dockerfile's image gets a tag of its own in place of `web:1`, before the gate or the node sees it."""
    pair = []
    for files, side in zip(twins.both(), (r"\1", r"\2"), strict=True):
        tag = tag_of({path: text for path, text in files.items() if not path.startswith(_DEPLOYING)})
        script = _pick(twins.script, side).replace("web:1", tag)
        files |= {path: text.replace("web:1", tag) for path, text in files.items() if path.startswith(_DEPLOYING)}
        pair.append(_Repository(tag, files | pipeline(*script.splitlines()), script))
    return pair


def _pick(text, side):
    return text if isinstance(text, bytes) else re.sub("(?s)«(.*?)¦(.*?)»", side, text)


def _verdicts(files):
    tree = in_memory({path.removesuffix("*"): as_bytes(text) for path, text in files.items()})
    tree.is_executable = lambda path: f"{path}*" in files
    report = check_files(Request(), Target("", tree, "", [], [], None), None)
    return [one.rule + "?" * (one.severity == "warning") for one in report.findings]
