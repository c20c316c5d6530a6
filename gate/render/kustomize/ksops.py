"""KSOPS, a plugin that decrypts files into resources. It is not run: its files are read with their values unknown."""

from collections.abc import Mapping, Sequence

from policies.model.node import Node


def with_files_as_resources(root: Node, generators: Mapping[str, Sequence[Node]]) -> Node:
    """`generators` holds the documents of each by its name. With no KSOPS among them, `root` is given back."""
    own = {name: documents for name, documents in generators.items() if documents and all(map(_is_plain, documents))}
    if not own:
        return root
    files = [file.text for documents in own.values() for document in documents for file in document["files"]]
    others = [item.value for item in root["generators"] if item.text not in own]
    resources = [*(item.value for item in root["resources"]), *files]
    return Node(root.value | {"generators": others, "resources": resources}, root.document)


def _is_plain(generator: Node) -> bool:
    is_within = not any(".." in file.text for file in generator["files"])
    return generator["kind"].text == "ksops" and not generator["secretFrom"] and is_within
