"""Foreign keys and their values, in messages. A report ends up in a CI log, so most text is kept out of it."""

import re

from assertions.placeholders import words_of
from policies.model.database.orphans import Orphans
from policies.model.database.schema import ForeignKey, TableName

_SHOWN = 5


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# In a column's name: its values are private, even if they are numbers.
_PERSONAL = _set(
    "email mail phone mobile msisdn tel telephone ssn nino passport iban card pan tax national license licence "
    "ip username login password pin otp token secret"
)
# In a column's name or the parent's: whoever has a value may get in with it. A row's number is no such value.
_GRANTING = _set(
    "session sid token secret credential password apikey oauth nonce otp invite invitation reset "
    "verification coupon voucher gift license licence"
)
# Text in the keys of these tables is a person's name or handle.
_PEOPLE = _set("user account person people member customer employee patient contact name")
_NUMBER = r"-?\d{1,20}(?:\.\d+)?"
_OPAQUE = r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|\d{4}-\d\d-\d\d(?:[ T][\d:.+-]+)?"  # a UUID, a date
_CODE = r"[\w -]{0,16}"  # as `EUR` or `SKU-1042`: too short for a token


def side(table: TableName, columns: tuple[str, ...]) -> str:
    return f"`{table} ({', '.join(columns)})`" if columns else f"`{table}`"


def named(key: ForeignKey) -> str:
    return f"the foreign key `{key.name}`" if key.name else "a foreign key"


def restoring(key: ForeignKey) -> str:
    return f"Restore `{key.parent}`, or point the key at the table that took its place, or drop the key."


def some_values(orphans: Orphans) -> str:
    """The first missing values, or nothing if one of them may be private."""
    key, rows = orphans.key, []
    for values in orphans.missing[:_SHOWN]:
        columns = zip(values, key.columns, key.parent_columns or key.columns, strict=False)
        parts = [_public(value, _words(own, theirs), _words(key.parent.name)) for value, own, theirs in columns]
        if not any(part not in (None, "NULL") for part in parts):
            return ""
        text = ", ".join(part or "…" for part in parts)
        rows.append(f"({text})" if len(parts) > 1 else text)
    return ", ".join(rows) + " and more" * (len(orphans.missing) > _SHOWN)


def _public(value: object, column: set[str], table: set[str]) -> str | None:
    if value is None:
        return "NULL"
    text, words = str(value), column | table
    if isinstance(value, int) and abs(value) < 10**7:
        return None if column & {"pin", "otp", "password"} else text
    if isinstance(value, bytes) or column & _PERSONAL or words & _GRANTING or {"api", "key"} <= words:
        return None
    if re.fullmatch(_NUMBER, text) and not isinstance(value, str):
        return text
    return f"'{text}'" if re.fullmatch(_OPAQUE, text) or (re.fullmatch(_CODE, text) and not words & _PEOPLE) else None


def _words(*names: str) -> set[str]:
    return {form for name in names for word in words_of(name) for form in (word, word.removesuffix("s"))}
