"""What the repository's own commands and code upgrade to: `head`, `heads` or `label@head`."""

import posixpath
from collections.abc import Iterator

from gate.readers.reading import Reading
from policies.model.source import Text, Value
from policies.patterns import lazy_pattern

_MAY_RUN = lazy_pattern(
    r"(?i)\.(?:py|sh|bash|ya?ml|toml|ini|cfg|mk|json|tf|hcl|nomad|service|ps1|bat|nix)$|^[^.]+$|file\b"
)
_TARGET = r"""(?P<target>[\w{}$.-]*@head|heads?)(?![\w-])"""
# As a shell's words, or as the items of a list.
_COMMAND = lazy_pattern(
    r"""(?:(?P<flask>\bdb)|\b(?i:alembic)\b[^\n;&|]{0,200}?)[\s"',-]{1,80}upgrade\b"""
    r"""(?:[\s"',]+(?:-[\w-]+[ =][^\s"']+[\s"',]+|- +["']?)*?""" + _TARGET + ")?"
)
_CALL = lazy_pattern(r"""(?:upgrade\w*\((?:[^()]|\([^()]*\))*?|revision(?:: str)? ?= ?)f?["']""" + _TARGET)
_ONLY_TELLS = lazy_pattern(r"""(?:^|\s)(?:#|//|echo\b|printf\b)|`""")


def upgrade_targets(reading: Reading) -> tuple[Value, ...]:
    paths = [path for path in reading.find("deployed") if _MAY_RUN.search(posixpath.basename(path))]
    texts = (text for text in map(reading.peek, paths) if text and "upgrade" in text.value)
    targets = [target for text in texts for target in _targets_in(text)]
    if any(target.text != "head" for target in targets):  # then a `head` in code is likely a default that is not used
        targets = [target for target in targets if target.text != "head" or not target.at.path.endswith(".py")]
    return tuple(targets)


def _targets_in(text: Text) -> Iterator[Value]:
    is_python = text.at.path.endswith(".py")
    for found in (*_COMMAND.finditer(text.value), *(_CALL.finditer(text.value) if is_python else ())):
        before = text.value[text.value.rfind("\n", 0, found.start()) + 1 : found.start()]
        is_prose = (
            is_python and "upgrade " in found[0] and not any(run in before for run in ("run(", "system(", "call("))
        )
        if is_prose or _ONLY_TELLS.search(before):
            continue
        if found["target"]:
            yield Value(found["target"], text.locate(found.start("target"), len(found["target"])))
        elif found["flask"] and text.value[found.end() :].partition("\n")[0].strip(" \"']")[:1] in ("", "&", ";"):
            yield Value("head", text.locate(found.start(), len(found[0])))
