"""How likely it is that one object's name was meant where another was written."""

import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Generic, TypeVar

_Named = TypeVar("_Named")

# Words that can only say what kind of object it is. `gateway` or `account` say so only in the name of that kind.
_KINDS = {
    *("svc", "service", "services", "srv", "configmap", "cm", "conf", "cfg", "secret", "secrets", "sa", "pvc", "pv"),
    *("serviceaccount", "deployment", "sts", "statefulset", "pod", "pods", "clusterrole", "hpa", "pdb"),
}
# Words that any application's name may have.
_COMMON = {
    *("api", "app", "application", "web", "server", "backend", "http", "my", "main", "env", "settings", "storage"),
    *("configuration", "credentials", "creds", "headless", "hl", "release", "name", "deploy"),
    *("prod", "production", "staging", "stage", "dev", "development"),
}
_SYNONYMS = {"postgresql": "postgres", "mongodb": "mongo", "database": "db"}
_GENERATED = r"-[bcdfghkmt24-9]{10}$"  # Kustomize's hash
_MOST_TO_COMPARE = 300


class Likeness(IntEnum):
    NONE = 0
    PART = 1  # `orders` and `orders-admin`, which may well be two things
    ALIKE = 2  # `orders` and `orders-api`
    SAME = 3  # `orders` and `orders-svc`, or `odrers`


def likeness(one: str, other: str, kind: str = "") -> Likeness:
    (words, stem), (other_words, other_stem) = _parts(one, kind), _parts(other, kind)
    if (words and "".join(words) == "".join(other_words)) or _is_slip(one, other) or _has_slip(words, other_words):
        return Likeness.SAME
    if stem == other_stem and (stem or {*words} <= {*other_words} or {*other_words} <= {*words}):
        return Likeness.ALIKE
    return Likeness.PART if stem <= other_stem or other_stem <= stem else Likeness.NONE


def gist(name: str) -> str:
    """What `orders`, `orders-svc` and `orders-deployment` have in common."""
    return "".join(_parts(name)[0]) or name


def is_plain(name: str) -> bool:
    """Such as `app-config`, which says nothing of whose it is."""
    return not _parts(name)[1]


def is_within(part: str, name: str) -> bool:
    """By whole words: an operator names what it makes after its resource, as `db-rw` for `db`."""
    return f"-{part}-" in f"-{name.replace('.', '-')}-"


class Names(Generic[_Named]):
    """Among very many names, only those with the same stem are compared, so that the work stays linear."""

    def __init__(self, named: Iterable[tuple[str, _Named]], kind: str = "") -> None:
        self._all, self._kind = list(named), kind
        self._by_stem: dict[frozenset[str], list[tuple[str, _Named]]] = {}
        for name, one in self._all if len(self._all) > _MOST_TO_COMPARE else ():
            self._by_stem.setdefault(_parts(name, kind)[1], []).append((name, one))

    def near(self, name: str) -> Iterator[tuple[Likeness, _Named]]:
        """The closest first; the last may have no likeness at all."""
        pool = self._by_stem.get(_parts(name, self._kind)[1], [])[:_MOST_TO_COMPARE] if self._by_stem else self._all
        return iter(
            sorted(((likeness(name, other, self._kind), one) for other, one in pool), key=lambda pair: -pair[0])
        )


@lru_cache(maxsize=4096)
def _parts(name: str, kind: str = "") -> tuple[tuple[str, ...], frozenset[str]]:
    """Its words without those for a kind, and the ones among them that tell it from other applications."""
    written = re.findall(r"[a-z0-9]+", re.sub(_GENERATED, "", name.lower()))
    idle = _KINDS.union(word.lower() for word in re.findall("[A-Z][a-z]+", kind))
    words = tuple(_SYNONYMS.get(word, word) for word in written if word not in idle)
    return words, frozenset(words) - _COMMON


def _has_slip(words: tuple[str, ...], others: tuple[str, ...]) -> bool:
    differing = [pair for pair in zip(words, others, strict=False) if pair[0] != pair[1]]
    return len(words) == len(others) and len(differing) == 1 and _is_slip(*differing[0])


def _is_slip(one: str, other: str) -> bool:
    """One letter is dropped, changed or swapped, in a long word. `db-ro` and `db-rw`, or `v1` and `v2`, are meant."""
    short, long = sorted((one, other), key=len)
    if short == long or len(long) - len(short) > 1:
        return short == long
    at = next((index for index, letter in enumerate(short) if letter != long[index]), len(short))
    if not long[at].isalpha() or not long.endswith(short[at + 2 :]):
        return False
    word = re.split(r"[^a-z]", long[:at])[-1] + re.split(r"[^a-z]", long[at:])[0]
    if len(word) < 5 or word == "https":
        return False
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    is_swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return is_swapped or (len(word) > 5 and short[at : at + 2].isalpha() and short[at + 1 :] == long[at + 1 :] != "")
