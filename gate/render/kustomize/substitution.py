"""Flux's `${NAME}`, which it fills in after Kustomize has run and before the text is read as YAML."""

import re

from policies.model.kubernetes import Amendment
from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

_VARIABLE = lazy_pattern(r"\$\$|\$\{(#?)([A-Za-z_]\w*)((?:[^{}]|\{[^{}]*\})*)\}")
_DISABLED = lazy_pattern(r"^    kustomize\.toolkit\.fluxcd\.io/substitute: disabled$", re.M)


def substituted(documents: list[str], amendment: Amendment) -> list[str]:
    variables = dict(amendment.variables or ())

    def value_of(found: re.Match[str]) -> str:
        if found[0] == "$$":
            return "$"
        value = variables.get(found[2], UNKNOWN if amendment.has_more_variables else "")
        if default := re.fullmatch(r":?[-=](.*)", found[3], re.S):
            return value or _VARIABLE.sub(value_of, default[1])
        return UNKNOWN if found[1] or found[3] else value

    return [text if _DISABLED.search(text) else _VARIABLE.sub(value_of, text) for text in documents]
