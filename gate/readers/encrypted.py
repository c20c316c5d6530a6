"""Files that SOPS has encrypted: their keys can be read, and their values are unknown."""

from typing import Any

from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

_CIPHERTEXT = lazy_pattern(r"ENC\[AES256_GCM,[^\]\n]*\]")


def without_ciphertext(text: str) -> str:
    return _CIPHERTEXT.sub(UNKNOWN, text)


def as_decrypted(document: Any) -> Any:
    """Without the key that SOPS adds. Any other document is given back as it is."""
    sops = document.get("sops") if isinstance(document, dict) else None
    if not isinstance(sops, dict) or "mac" not in sops:
        return document
    return {key: _unknown_within(value) for key, value in document.items() if key != "sops"}


def _unknown_within(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unknown_within(child) for key, child in value.items()}
    if isinstance(value, list):
        # An encrypted comment becomes an item.
        return [_unknown_within(item) for item in value if not str(item).endswith(",type:comment]")]
    return without_ciphertext(value) if isinstance(value, str) else value
