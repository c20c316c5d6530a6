"""What a platform refuses in a pipeline that fits its schema: a name that points to nothing."""

import re
from collections.abc import Collection, Iterable, Iterator

from assertions.names import nearest
from gate.readers.reading import Reading
from policies.model.node import Node


def refuse_unknown(reading: Reading, platform: str, what: str, names: Iterable[Node], known: Collection[str]) -> None:
    for name in names:
        if name.text and name.text not in known and "$" not in name.text:
            near = nearest(name.text, known)
            fix = f"Did you mean `{near}`?" if near else f"Add the {what}, or correct its name."
            reading.refuse("workflow", f"{platform} refuses this file: there is no {what} `{name.text}`", fix, name.at)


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


def _strings_with_expressions(node: Node) -> Iterator[Node]:
    if isinstance(node.value, str) and "${{" in node.value:
        yield node
    for child in (*node, *(child for _, child in node.items())):
        yield from _strings_with_expressions(child)
