"""What a Go package of the image imports."""

import posixpath
import re
from collections.abc import Iterator

from policies.model.build_context import children
from policies.model.building.acts import Act
from policies.model.source import Location, Value

_NOT_ALWAYS_BUILT = r"_(test|windows|darwin|js|wasm|\w*bsd|arm\w*|amd64|386)\.go$"
_IMPORT = rb'(?m)^(?:import)?[ \t]*(?:[\w.]+ )?"([\w./~-]+)"'


def go_imports(act: Act, module: str, package: str) -> Iterator[Value]:
    """Through the module's own packages, as far as the image holds them."""
    session, packages = act.session, [package]
    for folder in map(session.absolute, packages):
        source = session.find(folder)
        for path in children(session.files, source, "*.go") if source is not None else ():
            is_there = session.tree.find(posixpath.join(folder, posixpath.basename(path))).is_present
            found = session.files.checked_out(path) if is_there and not re.search(_NOT_ALWAYS_BUILT, path) else None
            head = re.split(rb"\n(?:func|var|const|type) |/\*", found.data)[0] if found else b""
            for match in re.finditer(_IMPORT, head) if b"go:build" not in head else ():
                name = match[1].decode()
                yield Value(name, Location(path, head.count(b"\n", 0, match.start(1)) + 1))
                if name.startswith(module + "/") and (inner := name[len(module) + 1 :]) not in packages:
                    packages.append(inner)
