"""Secrets and placeholders that are written out. The model never holds their values."""

from typing import Literal, NamedTuple

from policies.model.source import Location

# A key signs or encrypts, so whoever knows it needs nothing else. A token is issued by another party.
Kind = Literal["key", "password", "token"]

Looks = Literal[
    "issued",  # in a provider's own format, or a private key
    "random",  # made to be secret
    "placeholder",
    "stock",  # what a server ships with, such as `guest`
    "local",  # a URL with such a login, for a server on this machine or beside it
    "word",  # any other text: a weak secret, or no secret at all
]

Form = Literal[
    "fallback",  # used when a variable is not set
    "setting",  # given to a process or a cluster
    "constant",  # assigned in code, where a secret's name is often only a label
]

Reach = Literal[
    "deployed",
    "unknown",  # the file may be for a developer's machine, or be overridden when it is installed
    "nowhere",  # it is refused, replaced or thrown away before production; a report still hides it
]


class SecretLiteral(NamedTuple):
    at: Location  # exactly the value, or its first line
    name: str  # of the variable or key; for a value that stands alone, what it is
    kind: Kind
    looks: Looks
    form: Form
    reach: Reach
    issuer: str = ""  # for an issued value, what it is: `a GitHub token`
    declared: Location | None = None  # the `secret: true` in gate.yaml
    is_marker: bool = False  # the value itself says that it must be replaced, as `changeme` does and `admin` does not

    @property
    def sides(self) -> tuple[Location, ...]:
        return (self.declared.labelled("declared a secret here"),) if self.declared else ()
