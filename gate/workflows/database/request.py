"""What a `gate db` command was asked."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from gate.errors import CannotCheck, UsageError
from migrations_check.address import Address, parse_address
from migrations_check.database import Limits
from migrations_check.errors import BadAddress
from policies.model.spec import DatabaseSpec


class DatabaseRequest(NamedTuple):
    urls: Sequence[str] = ()
    url_envs: Sequence[str] = ()
    schemas: Sequence[str] = ()
    config: str | None = None
    reads_project: bool = True
    python: str | None = None
    limits: Limits = Limits()
    strict: bool = False
    x_arguments: Sequence[str] = ()


def addresses_of(request: DatabaseRequest, spec: DatabaseSpec) -> list[Address]:
    """No variable is guessed: a `DATABASE_URL` in the user's shell may be another project's."""
    names = request.url_envs or ([spec.url_env.text] if spec.url_env and not request.urls else [])
    if not request.urls and not names:
        raise UsageError("no database is named: pass `--url` or `--url-env`, or set `database.url_env` in gate.yaml")
    addresses = [address_in("--url", url) for url in request.urls]
    for name in names:
        if not re.fullmatch(r"[\w.-]+", name):  # it may be the URL itself, which must not be printed
            raise UsageError("`--url-env` and `database.url_env` take the name of a variable, and not its value")
        if not (urls := [line for line in os.environ.get(name, "").splitlines() if line.strip()]):
            raise CannotCheck(f"`{name}`, which should hold the database's URL, is not set")
        addresses += (address_in(name, url) for url in urls)
    return list({address.url: address for address in addresses}.values())


def address_in(source: str, url: str) -> Address:
    try:
        return parse_address(url)
    except BadAddress as error:
        raise UsageError(f"`{source}`: {error}") from None
