"""What keeps a placeholder out of production: code refuses it, a pipeline replaces it, or a file overrides it."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from gate.readers.reading import Reading
from gate.readers.secrets.candidates import Candidate
from gate.readers.secrets.places import is_production
from policies.model.files import is_inside
from policies.model.repository import Model
from policies.model.source import Text

_STOPS = r"\b(?:raise|throw|panic|bail|abort|[eE]xit|Fatal\w*|Errorf|errors\.New|Err|Error)\b"
_DEFINITION = (
    r"""^[ \t]*(?:[a-z]+ ){0,4}(?:String )?(\w+)\b[^=\n]{0,30}= *(?:[\w\[\] ]*[\[({]+([^\])}]{1,1000})|(["'].*))"""
)
_REWRITES = frozenset({"sed", "perl", "yq", "jq", "awk", "sd", "kustomize", "helm", "kubectl"})


class Safeguards:
    def __init__(self, reading: Reading, model: Model, code: Iterable[Text]) -> None:
        """`code` is the source files that name a secret."""
        self._reading, self._model, self._code = reading, model, code
        self._set_for_production = cache(_set_for_production)

    def cover(self, candidate: Candidate) -> bool:
        # A value that a manifest sets and the application refuses does not run, but nor does the application.
        can_be_refused = candidate.form != "setting" or candidate.reach != "deployed"
        return (
            self._replaced(candidate) or self.is_overridden(candidate) or (can_be_refused and self._refused(candidate))
        )

    def _refused(self, candidate: Candidate) -> bool:
        compared, prefixes, checked_for_production = self._guards
        return (
            candidate.value in compared
            or candidate.value.startswith(prefixes)
            or candidate.name.lower() in checked_for_production
        )

    def _replaced(self, candidate: Candidate) -> bool:
        if candidate.form == "fallback" and not candidate.at.path.endswith((".yaml", ".yml")):
            return False
        if re.fullmatch(r"<\w+>", candidate.value):  # a hole that the code looks for, to fill it in
            sought = re.compile(rf"""(?:== ?|[rR]eplace\w*\()["']{candidate.value}["']""")
            if any(sought.search(text.value) for text in self._code):
                return True
        name = re.escape(candidate.name)
        return any(
            candidate.at.path != path
            and (re.search(rf"\b{name}\"?\]? ?[=:]|== ?\"{name}\"", word) or _substitutes(word, candidate.value))
            for path, word in self._rewriting_words
        )

    def is_overridden(self, candidate: Candidate) -> bool:
        path = candidate.at.path
        name = re.escape(candidate.name.rpartition(".")[2])
        own = self._reading.texts.get(path)
        if own and candidate.name in self._set_for_production(own):
            return True
        if is_production(path):
            return False
        folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
        near = posixpath.dirname(folder) if posixpath.basename(folder) == "base" else folder
        return any(
            re.search(rf"^[\s-]*(?:name: )?[\w.]*\b{name}\b[ \t]*(?:[=:]|$)", text.value, re.M)
            for other in self._production_files
            if other.endswith(suffix)
            and is_inside(other, near)
            and _overrides(other, path)
            and (text := self._reading.text(other))
        )

    @cached_property
    def _production_files(self) -> list[str]:
        return [path for path in self._reading.find("deployed") if is_production(path)]

    @cached_property
    def _rewriting_words(self) -> list[tuple[str, str]]:
        commands = (command for run in self._model.runs() for command in run.commands if command.program in _REWRITES)
        words = {
            (word.at.path, word.text)
            for command in commands
            for word in command.words
            if re.search("[=/|#]", word.text)
        }
        helms = (environment.helm for environment in self._model.spec.environments.values() if environment.helm)
        return [*words, *(("", setting) for helm in helms for _, setting in helm.set)]

    @cached_property
    def _guards(self) -> tuple[set[str], tuple[str, ...], set[str]]:
        """What the conditions that stop the program compare with, and the names that they check in production."""
        compared: set[str] = set()
        prefixes: set[str] = set()
        checked: set[str] = set()
        for text in self._code:
            constants: set[str] = set()
            for condition, block in _stopping(text.value):
                if re.search(r"==|\bin\b|includes|[cC]ontains|[eE]quals|\.has\(|!=|^assert", condition):
                    compared.update(_strings(condition))
                    constants |= _constants(condition)
                prefixes.update(re.findall(r"""(?i)(?:starts_?with\(|HasPrefix\(.*, )["']([^"']{3,})["']""", condition))
                if re.search(r"(?i)prod|(?:not |!)[\w.]*debug|!= *.dev", condition):
                    checked.update(re.findall(r"\w+", block.lower()))
            for found in re.finditer(_DEFINITION, text.value, re.M) if constants else ():
                if found[1] in constants:
                    compared.update(_strings(found[2] or found[3]))
        return compared, tuple(prefixes), checked


def _stopping(source: str) -> Iterator[tuple[str, str]]:
    """Each condition that soon stops the program, and all the text from it to the stop."""
    for opening in re.finditer(r"\b(?:if|unless|elif|assert|refine)\b", source):
        window = "\n".join(source[opening.start() : opening.start() + 1500].split("\n", 13)[:13])
        if stop := re.search(_STOPS, window):
            first, *others = window[: stop.start()].split("\n")
            continued = (line for line in others if re.match(r"\s*(?:if|and|or|&&|\|\||[\"'][^\"']*[\"'],$)", line))
            yield " ".join((first, *continued)), window[: stop.start()]


def _set_for_production(text: Text) -> set[str]:
    """The names that a class of production settings takes from elsewhere."""
    bodies = re.findall(r"\nclass Prod\w*\(.*\n((?:[ \t].*\n|\n)*)", text.value)
    return {name for body in bodies for name in re.findall(r"(?m)^[ \t]+(\w+)\b.*=[^,\n]*[\])]$", body)}


def _overrides(other: str, path: str) -> bool:
    """`production.py` beside `base.py`, `application-prod.yml` beside `application.yml`, or an overlay of a base."""
    stem = posixpath.basename(path).partition(".")[0]
    return "base/" in path or stem in ("base", "common", "default", "defaults") or stem in posixpath.basename(other)


def _substitutes(word: str, value: str) -> bool:
    found = re.search(r"\bs([/|#,@~])(.+?)\1", word)
    return bool(found and len(found[2]) > 3 and (value in found[2] or found[2] in value))


def _strings(code: str) -> list[str]:
    return [string for _, string in re.findall(r"""(["'])(.+?)\1""", code)]


def _constants(condition: str) -> set[str]:
    """The names on the right of a comparison, and collections that are searched."""
    right = re.findall(r"(?:[=!]=|\bin|[eE]quals\(|Contains\() *(?:\w+\.)*(\w+)", condition)
    return {*right, *re.findall(r"(\w+)\.(?:includes|has|contains|equals)\(", condition)}
