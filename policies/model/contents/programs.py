"""Well-known programs, and the packages that bring them."""

import re

_NAMESAKES = (
    "gunicorn uvicorn hypercorn daphne granian uwsgi flask fastapi celery alembic streamlit rq dramatiq litestar sanic "
    "quart locust mlflow chainlit gradio arq huey taskiq scrapy prefect dagster poetry pipenv jupyter panel bokeh uv"
)
# Programs that Python applications are started with, and the package of each.
PYTHON_PROGRAMS = {
    **{name: name for name in _NAMESAKES.split()},
    "django-admin": "django",
    "waitress-serve": "waitress",
    "supervisord": "supervisor",
    "airflow": "apache-airflow",
    "ddtrace-run": "ddtrace",
    "newrelic-admin": "newrelic",
}
PYTHON_MANAGERS = ("poetry", "pipenv", "uv")
SERVERS = ("gunicorn", "uvicorn", "hypercorn", "daphne", "granian", "waitress-serve")
_NODE_NAMESAKES = (
    "nodemon ts-node ts-node-dev tsx pm2 next vite serve prisma knex typeorm cross-env react-scripts node-pg-migrate "
    "drizzle-kit sequelize-cli"
)
NODE_PROGRAMS = {
    **{name: name for name in _NODE_NAMESAKES.split()},
    "nest": "@nestjs/cli",
    "pm2-runtime": "pm2",
    "tsc": "typescript",
}
# The system packages that hold a program, beside the one of its own name.
GIVEN_BY = {
    **dict.fromkeys(("psql", "pg_isready", "pg_dump"), r"postgresql\d*(-client.*|-\d+)?"),
    **dict.fromkeys(("mysql", "mysqladmin"), r".*(mysql|mariadb)-(client|server).*"),
    **dict.fromkeys(("ps", "pgrep", "pkill"), "procps.*"),
    **dict.fromkeys(("gcc", "g++", "make"), "build-essential|build-base"),
    **dict.fromkeys(("useradd", "groupadd", "usermod", "groupmod"), "shadow.*|passwd"),
    "redis-cli": "redis(-tools|-server)?",
    "nc": "netcat.*",
    "envsubst": "gettext.*",
    "gpg": "gnupg2?",
    "node": "nodejs.*|npm",
    "python3": "python3-.*|py3-.*",
    "pip3": "python3-pip|py3-pip",
    "pip": "python3-pip|py3-pip",
}
# Packages that bring no well-known program along but those of these two tables.
PLAIN_PACKAGE = (
    r"lib(?!reoffice|virt).*|.*-dev(el)?|ca-certificates|tzdata|locales|openssl|gcc|g\+\+|make|build-(essential|base)"
    r"|pkg-?conf(ig)?|git|curl|wget|bash|tini|dumb-init|gosu|su-exec|sudo|shadow|(un)?zip|jq|procps|gnupg2?|netcat.*"
    r"|postgresql\d*-(client.*|libs)|gettext.*|gcompat|linux-headers|dos2unix|nano|vim|nodejs|npm|python3(-pip)?|py3-pip"
)
MAY_COME_WITH = {
    **dict.fromkeys(("python", "python3"), r"lib(?!pq|ssl|ffi|c6).*-dev|(?!lib|musl).*-dev(el)?|py.*|npm|nodejs"),
    **dict.fromkeys(("gcc", "g++", "make"), r"python3-(pip|dev)|npm|g\+\+|libtool|.*-dev"),
    **dict.fromkeys(("curl", "wget"), "gettext"),
    **dict.fromkeys(("npm", "npx", "corepack", "yarn"), "nodejs.*|npm"),
    **dict.fromkeys(("adduser", "addgroup", "gpg", "unzip"), ".*"),
    "git": "npm",
    "bash": "libtool|(?!musl|python|libffi|openssl|libc|libpq|postgresql).*-dev",
}


def is_added_program(name: str) -> bool:
    """One that no stock base image has."""
    is_client = name in ("psql", "pg_isready", "pg_dump", "mysql", "mysqladmin", "redis-cli")
    is_own = re.search(r"\.(sh|py|[cm]?js)$|entrypoint|^grpc.health.probe$|^wait-for", name)
    return is_client or name in PYTHON_PROGRAMS or name in NODE_PROGRAMS or bool(is_own)
