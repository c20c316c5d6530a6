"""Works out the texts and numbers from which addresses and paths are put together."""

import re
from collections.abc import Callable, Sequence

from gate.readers.env_reads.values import Call, Constant, Items, Table, Thing, entry, text_of
from policies.model.source import UNKNOWN, Location

_TO_NUMBER = ("int", "parseInt", "Number", "Number.parseInt")
_TO_TEXT = ("str", "String", "string", "strconv.Itoa", "strconv.FormatInt", "fmt.Sprint")
_GO_NUMBERS = ("strconv.Atoi", "strconv.ParseInt", "strconv.ParseUint", "int64", "uint16")
_UNCHANGED = ("<asserted>", "Object.freeze", "list", "tuple", "strings.TrimSpace")
_ON_TEXT: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("strip", "trim"), str.strip),
    **dict.fromkeys(("lower", "toLowerCase"), str.lower),
    **dict.fromkeys(("upper", "toUpperCase"), str.upper),
    "toString": str,
}


def joined(parts: Sequence[Thing], at: Location) -> Thing:
    """It stands where the variable that is a part of it does."""
    known = [part for part in parts if isinstance(part, Constant) and type(part.value) in (str, int)]
    text = "".join(str(part.value) if isinstance(part, Constant) and part in known else UNKNOWN for part in parts)
    label = next((part.at.label for part in reversed(known) if part.at.label), "")
    return Constant(text, at.labelled(label)) if known and len(text) < 1000 else None


def formatted(template: Thing, values: Sequence[Thing], slot: str, at: Location) -> Thing:
    pieces = re.split(slot, text_of(template) or UNKNOWN)
    if len(pieces) != len(values) + 1:
        return None
    return joined(
        [
            part
            for pair in zip((Constant(p, at) for p in pieces), (*values, Constant("", at)), strict=True)
            for part in pair
        ],
        at,
    )


def folded_function(name: str, call: Call) -> Thing:
    """None also for a function that is not one of these."""
    first = call.get(0, "")
    if name in _UNCHANGED:
        return first
    if name == "fmt.Sprintf":
        return formatted(first, call.args[1:], r"%[sdv]", call.at)
    if name == "net.JoinHostPort":
        return joined([first, Constant(":", call.at), call.get(1, "")], call.at)
    if name == "cmp.Or":
        return next((one for one in call.args if text_of(one) != ""), None)
    if not isinstance(first, Constant):
        return None
    is_number = bool(re.fullmatch(r"\d{1,9}", str(first.value), re.ASCII))
    if name in ("isNaN", "Number.isNaN"):
        return Constant(False, call.at) if is_number else None
    if name in _TO_NUMBER and is_number:
        return first._replace(value=int(str(first.value)))
    if name in _TO_NUMBER[1:] and first.value is None:
        return first  # NaN, which is false
    if name in _TO_TEXT and len(call.args) == 1:
        return joined([first], first.at)
    return first if name in _GO_NUMBERS and is_number else None


def folded_method(owner: Thing, word: str, call: Call) -> Thing:
    if isinstance(owner, Table):
        return entry(owner, text_of(call.get(0, "")) or "") if word == "get" else None
    if not isinstance(owner, Constant) or owner.value is None:
        return None
    if word in _ON_TEXT and not call.args:
        return owner._replace(value=_ON_TEXT[word](str(owner.value)))
    if word == "split" and len(call.args) <= 1 and (text_of(call.get(0, "")) or not call.args):
        return Items(tuple(owner._replace(value=part) for part in str(owner.value).split(text_of(call.get(0, "")))))
    return formatted(owner, call.args, r"\{\}", call.at) if word == "format" and not call.keywords else None
