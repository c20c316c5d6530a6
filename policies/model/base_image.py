"""What the common public base images hold. Any other base is unknown."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from policies.model.accounts import Account, Accounts
from policies.model.image_name import ImageName
from policies.model.source import UNKNOWN

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class BaseImage(NamedTuple):
    """Each of these runs as root, sets no `HOME`, and keeps `/root` to its owner."""

    env: Mapping[str, str]  # every variable that it may set
    programs: tuple[str, ...] = ()  # the language tools on its `PATH`
    accounts: tuple[Account, ...] = ()


def _env(names: str = "", path: str = "", **values: str) -> dict[str, str]:
    return {**dict.fromkeys(names.split(), UNKNOWN), "PATH": path + SYSTEM_PATH, **values}


_PLAIN = BaseImage(_env())
_PYTHON = BaseImage(
    _env("LANG GPG_KEY PYTHON_VERSION PYTHON_SHA256 PYTHON_PIP_VERSION PYTHON_SETUPTOOLS_VERSION", "/usr/local/bin:"),
    ("python", "pip"),
)
_OFFICIAL = {
    **dict.fromkeys(("debian", "alpine", "busybox", "buildpack-deps", "scratch"), _PLAIN),
    "ubuntu": _PLAIN._replace(accounts=(Account("ubuntu", UNKNOWN, "/home/ubuntu"),)),  # from 24.04 on
    "python": _PYTHON,
    "node": BaseImage(
        _env("NODE_VERSION YARN_VERSION"), ("node", "npm", "npx", "yarn"), (Account("node", "1000", "/home/node"),)
    ),
    "golang": BaseImage(_env("GOLANG_VERSION GOTOOLCHAIN", "/go/bin:/usr/local/go/bin:", GOPATH="/go"), ("go",)),
    "rust": BaseImage(
        _env("RUST_VERSION RUSTUP_HOME", "/usr/local/cargo/bin:", CARGO_HOME="/usr/local/cargo"), ("cargo",)
    ),
}


def base_accounts(reference: str) -> Accounts:
    if not (known := base_image(reference)):
        return Accounts()
    name = ImageName.parse(reference)
    listed = (Account("nobody", "65534", "/nonexistent"), Account("www-data", "33", "/var/www"), *known.accounts)
    # Tags that name no release of Debian, and no patch release, have followed Debian to 12 or beyond.
    recent = "bookworm|trixie" + ("" if name.basename in ("debian", "ubuntu") else r"|^(3\.\d\d|[2-9]\d)(-slim)?$")
    system_home = "/nonexistent" if re.search(recent, name.tag) else UNKNOWN
    return Accounts(listed, complete=True, system_home="" if "alpine" in reference else system_home)


def base_image(reference: str) -> BaseImage | None:
    name = ImageName.parse(reference)
    if name.repository == "ghcr.io/astral-sh/uv" and UNKNOWN not in name.tag.partition("python")[0]:
        below = _PYTHON if "python" in name.tag else _PLAIN
        return BaseImage({**below.env, "UV_TOOL_BIN_DIR": "/usr/local/bin"}, (*below.programs, "uv", "uvx"))
    # A mirror keeps the `library` folder, or at least the official images' own way of naming tags.
    is_official = (
        name.repository in (name.basename, "mirror.gcr.io/" + name.basename)
        or name.repository.endswith("/library/" + name.basename)
        or re.fullmatch(r"[^-]+-(slim(-[a-z]+)?|alpine[\d.]*)", name.tag)
    )
    return _OFFICIAL.get(name.basename) if is_official and "windows" not in name.tag else None
