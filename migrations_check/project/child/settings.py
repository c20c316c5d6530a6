"""Gives the project's code what `alembic` or `flask db` would: its folder, its configuration and the URL."""

from __future__ import annotations

import argparse
import inspect
import os
import re
import sys
from functools import partial
from typing import Any

from .fence import Fence
from .hooks import after_import, wrap
from .urls import parsed, place_of

_USUAL_VARIABLES = ("DATABASE_URL", "SQLALCHEMY_DATABASE_URI")
_URL_VARIABLE = re.compile(
    r"(?!.*(TEST|READ|REPLICA|MONGO|REDIS|INFLUX|DYNAMO))"
    r"(\w+_)?(DATABASE|DB|PG|POSTGRES|POSTGRESQL|MYSQL|MARIADB|SQLITE|SQL|SQLALCHEMY|ALEMBIC)_(\w+_)?(URL|URI|DSN)$"
)


def enter(request: dict[str, Any]) -> None:
    """As `python -m alembic` would find the project's packages, and then where its layout suggests."""
    os.chdir(request["folders"][0])
    sys.path.insert(0, os.getcwd())
    for folder in request["folders"]:
        sys.path += [one for one in (folder, os.path.join(folder, "src")) if os.path.isdir(one)]
    sys.argv[:] = ["alembic"]


def offer_url(request: dict[str, Any], fence: Fence) -> None:
    """In the variable that gate.yaml names, in the usual ones, and in the first such one that is asked for in vain."""
    url = request["url"]
    for name in filter(None, (request["url_env"], *_USUAL_VARIABLES)):
        _note_alias(os.environ.get(name), fence)
        os.environ[name] = url
    is_given = False

    def look_up(original: Any, environ: Any, name: Any) -> Any:
        nonlocal is_given
        try:
            value = original(environ, name)
        except KeyError:
            if is_given or not isinstance(name, str) or not _URL_VARIABLE.match(name):
                raise
            value = environ[name] = url
        is_given = is_given or value == url
        return value

    wrap(type(os.environ), "__getitem__", look_up)
    for name in ("pydantic_settings.main", "pydantic.env_settings"):
        after_import(name, partial(_offer_to_settings, url))


def _offer_to_settings(url: str, module: Any) -> None:
    """Pydantic copies the whole environment, so it is only its error that tells which variable it wanted."""

    def init(original: Any, settings: Any, /, *more: Any, **values: Any) -> None:
        try:
            original(settings, *more, **values)
        except ValueError as error:
            missing = (one["loc"] for one in getattr(error, "errors", list)() if "missing" in one["type"])
            fields = [place[0] for place in missing if len(place) == 1 and _URL_VARIABLE.match(place[0].upper())]
            if not fields:
                raise
            original(settings, *more, **{**values, fields[0]: url})

    if "BaseSettings" in vars(module):
        wrap(module.BaseSettings, "__init__", init)


def alembic_config(request: dict[str, Any], fence: Fence, app: Any) -> Any:
    from alembic.config import Config

    wrap(Config, "set_section_option", _set_option)
    if app:
        config = app.extensions["migrate"].migrate.get_config(request["scripts"], x_arg=request["x"])
    else:
        files = {"file_": request["ini"]}
        if request["toml"] and "toml_file" in inspect.signature(Config).parameters:
            files["toml_file"] = request["toml"]
        given = {"config": request["ini"], "name": request["section"], "x": request["x"]}
        options = argparse.Namespace(**given, raiseerr=True, quiet=False, autogenerate=False, sql=False, cmd=None)
        config = Config(ini_section=request["section"], cmd_opts=options, **files)
    if not config.file_config.has_section(config.config_ini_section):
        config.file_config.add_section(config.config_ini_section)
    if not _finds_scripts(config):
        config.set_main_option("script_location", request["scripts"].replace("%", "%%"))
    _note_alias(config.file_config.get(config.config_ini_section, "sqlalchemy.url", raw=True, fallback=None), fence)
    config.set_main_option("sqlalchemy.url", _keeping_driver(config, request["url"]).replace("%", "%%"))
    if not request["ini"] and not request["toml"]:  # the project makes its configuration in code, under either name
        config.set_main_option("url", request["url"].replace("%", "%%"))
    return config


def _finds_scripts(config: Any) -> bool:
    location = getattr(config, "get_alembic_option", config.get_main_option)("script_location")
    return bool(location) and os.path.isfile(os.path.join(location, "env.py"))


def _keeping_driver(config: Any, url: str) -> str:
    """The ini's URL may be the only place that names the project's driver, or its search path."""
    written = config.file_config.get(config.config_ini_section, "sqlalchemy.url", raw=True, fallback="")
    scheme, _, rest = url.partition("://")
    if written.startswith(scheme + "+"):
        url = f"{written.partition('://')[0]}://{rest}"
    options = re.search(r"[?&](options=[^&]*)", written) if written.startswith("postgres") else None
    if options and scheme.startswith("postgres") and "options=" not in url:
        url += "?&"["?" in url] + options[1].replace("%%", "%")
    return url


def _note_alias(url: str | None, fence: Fence) -> None:
    named = parsed(url)
    if named:
        fence.aliases.add(place_of(named))


def _set_option(set_option: Any, config: Any, section: str, name: str, value: str) -> None:
    """env.py seldom escapes the `%` of an encoded password, and the error would print the whole URL."""
    try:
        set_option(config, section, name, value)
    except ValueError:
        set_option(config, section, name, value.replace("%", "%%"))
