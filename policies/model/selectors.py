"""Label selectors."""

from collections.abc import Mapping
from typing import Any


def selects(selector: Mapping[str, Any] | None, labels: Mapping[str, str] | None) -> bool:
    """An empty selector takes everything."""
    selector, labels = selector or {}, labels or {}
    has_labels = all(labels.get(key) == value for key, value in (selector.get("matchLabels") or {}).items())
    return has_labels and all(meets(term, labels) for term in selector.get("matchExpressions") or ())


def meets(term: Mapping[str, Any], labels: Mapping[str, str]) -> bool:
    """For one of `matchExpressions`."""
    key, operator = term.get("key", ""), term.get("operator")
    is_met = key in labels and (operator in ("Exists", "DoesNotExist") or labels[key] in (term.get("values") or ()))
    return is_met if operator in ("In", "Exists") else not is_met
