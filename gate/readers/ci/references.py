"""What a platform refuses in a pipeline that fits its schema: a name that points to nothing."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from assertions.names import nearest
from gate.readers.reading import Reading
from policies.model.node import Node

# The contexts that are not there yet when GitHub works out each key. It refuses a file that names one.
_OF_THE_RUNNER = "env steps runner job"
_NOT_IN_WORKFLOW = {"env": f"{_OF_THE_RUNNER} needs matrix", "concurrency": f"{_OF_THE_RUNNER} needs matrix secrets"}
_NOT_IN_JOB = {
    **dict.fromkeys(("if", "strategy"), f"{_OF_THE_RUNNER} secrets matrix"),
    **dict.fromkeys(("with", "runs-on", "concurrency", "name", "environment"), f"{_OF_THE_RUNNER} secrets"),
    **dict.fromkeys(("env", "secrets"), _OF_THE_RUNNER),
}
_INSTEAD = {
    "secrets": "Read it in a job's `env` and test that in a step, or pass it under `secrets`.",
    "env": "Write the value out, or take it from `vars` or from an earlier job's output.",
}


def refuse_unknown(reading: Reading, platform: str, what: str, names: Iterable[Node], known: Collection[str]) -> None:
    for name in names:
        if name.text and name.text not in known and "$" not in name.text:
            near = nearest(name.text, known)
            fix = f"Did you mean `{near}`?" if near else f"Add the {what}, or correct its name."
            reading.refuse("workflow", f"{platform} refuses this file: there is no {what} `{name.text}`", fix, name.at)


def in_order(reading: Reading, platform: str, needs: Mapping[str, Sequence[Node]]) -> list[str]:
    """Each job after those that it needs."""
    ordered: dict[str, None] = {}

    def visit(name: str, above: tuple[str, ...]) -> None:
        for need in () if name in ordered else needs[name]:
            if need.text in (name, *above):
                message = f"{platform} refuses this file: `{name}` and the jobs that it needs wait for each other"
                reading.refuse("workflow", message, "Remove one of the `needs`.", need.at)
            elif need.text in needs:
                visit(need.text, (*above, name))
        ordered[name] = None

    for name in needs:
        visit(name, ())
    return list(ordered)


def refuse_early_contexts(reading: Reading, root: Node) -> None:
    """For a workflow or a composite action."""
    places = [(root[key], key, names) for key, names in _NOT_IN_WORKFLOW.items()]
    for _, job in root["jobs"].items():
        # An environment's `url` is worked out at the job's end.
        parts = {
            key: job[key]["name"] if "url" in job[key] and key == "environment" else job[key] for key in _NOT_IN_JOB
        }
        places += ((part, key, _NOT_IN_JOB[key]) for key, part in parts.items() if part)
        places += ((step["if"], "if", "secrets") for step in job["steps"] if "if" in step)
    places.append((root["runs"]["steps"], "steps", "secrets needs"))
    for place, key, names in places:
        for node in [place] if key == "if" else _strings_with_expressions(place):
            code = " ".join(re.findall(r"(?s)\$\{\{(.*?)\}\}", node.text)) or node.text
            if found := re.search(rf"(?<![\w.'-])({names.replace(' ', '|')})(?=\.\w|\[)", re.sub("'[^']*'", "", code)):
                message = f"GitHub refuses this file: `{found[1]}` cannot be read in this `{key}`"
                fix = "Pass the value in as an input." if key == "steps" else _INSTEAD.get(found[1], _INSTEAD["env"])
                reading.refuse("workflow", message, fix, node.at)


def refuse_misfit_call(reading: Reading, call: Node, declared: Node) -> None:
    """A job that calls a reusable workflow must give what that requires, and nothing that it does not declare."""
    for key, section, what in (("with", "inputs", "input"), ("secrets", "secrets", "secret")):
        if call[key].text:  # `inherit`
            continue
        given = {name.lower(): node for name, node in call[key].items()}
        known = {name.lower(): node for name, node in declared[section].items()}
        for name in given.keys() - known.keys():
            fix = f"Did you mean `{near}`?" if (near := nearest(name, known)) else "Declare it there, or remove it."
            message = f"GitHub refuses this file: the called workflow has no {what} `{name}`"
            reading.refuse("workflow", message, fix, given[name].key_at)
        for name in known.keys() - given.keys() if given.keys() <= known.keys() else ():
            if known[name]["required"].value is True and "default" not in known[name]:
                message = f"GitHub refuses this file: the called workflow requires the {what} `{name}`"
                reading.refuse("workflow", message, f"Give it under `{key}`.", call["uses"].at)


def refuse_unclosed(reading: Reading, root: Node) -> None:
    for node in _strings_with_expressions(root):
        if unclosed := re.search(r"\$\{\{(?!.*\}\})", node.value, re.S):
            at = node.written.locate(unclosed.start(), 3)
            reading.refuse("workflow", "GitHub refuses this file: this `${{` is not closed", "End it with `}}`.", at)


def _strings_with_expressions(root: Node) -> Iterator[Node]:
    return (node for node in (root, *root.descendants()) if isinstance(node.value, str) and "${{" in node.value)
