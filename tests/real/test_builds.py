"""BuildKit refuses what the rules about a build report, and builds each correct twin."""

import pytest

from tests.policies.rules.image.twins import ALPINE, Twins

_DEBIAN = "FROM debian:12-slim | WORKDIR /app"
_APP = f"{_DEBIAN} | RUN useradd -m app"
# With each, part of what the build's log says.
_CASES = {
    "missing-source": [
        Twins(
            f"{ALPINE} | COPY requirements.txt .", "not found", {".dockerignore": "*.txt\n[[ => !requirements.txt]]"}
        ),
        Twins(f"{ALPINE} | COPY app app | COPY [[lists/ => ]]*.txt ./", "no such file", severity="warning"),
    ],
    "unknown-stage": [
        Twins(f"{ALPINE} AS builder | {ALPINE} | COPY --from=[[build => builder]] /etc /x", "library/build"),
        Twins(f"{ALPINE} AS a | {ALPINE} | ARG S=a | COPY --from=[[$S => a]] /etc /x", "$S"),
    ],
    "never-made": [Twins(f"{_DEBIAN} | RUN touch api | {ALPINE} | COPY --from=0 [[ => /app/]]api /", "not found")],
    "empty-argument": [
        Twins(f'ARG X=10001 | {_DEBIAN} | [[ => ARG X | ]]RUN useradd --uid "$X" app', "invalid user ID"),
        Twins(f"{_DEBIAN} | [[ => ARG X=a | ]]RUN mkdir $X | ARG X=a", "missing operand"),
    ],
    "missing-program": [
        Twins("FROM [[alpine:3.20 => debian:12-slim]] | RUN useradd app", "useradd: not found"),
        Twins("FROM [[gcr.io/distroless/static => busybox:1]] | RUN mkdir /tmp/a", "/bin/sh"),
    ],
    "needs-root": [
        Twins(f"{_APP} | USER app | COPY [[ => --chown=app]] start.sh . | RUN chmod +x start.sh", "not permitted"),
        Twins(
            f"{_APP} | [[WORKDIR /srv/a | USER app => USER app | WORKDIR /srv/a]] | RUN mkdir b", "Permission denied"
        ),
    ],
    "unknown-account": [
        Twins(f"{_APP} | USER [[web => app]] | RUN id", "unable to find user"),
        Twins(f"{_DEBIAN} | RUN useradd [[ => -U]] [[-g 0 => ]] app && chown app:app /app", "invalid group"),
    ],
    "not-copied": [Twins(f"{_DEBIAN} | [[ => COPY . . | ]]RUN sh start.sh | COPY . .", "No such file")],
    "refused-command": [
        Twins(f"{_APP} | RUN useradd -u [[1000 => 1001]] web", "not unique"),
        Twins(f"{_DEBIAN} | RUN groupadd app && useradd [[-U => -g app]] app", "group app exists"),
        Twins(f"{_DEBIAN} | RUN touch a && [[source => .]] ./a && id", "source: not found"),
    ],
}


@pytest.mark.parametrize(("rule", "twins"), [(rule, twins) for rule, cases in _CASES.items() for twins in cases])
def test_the_bad_twin_does_not_build(engine, rule, twins):
    twins._replace(says="").check(f"image/{rule}")
    bad, good = (engine.build(twins.files(is_good)) for is_good in (False, True))
    assert bad.returncode != 0
    assert twins.says in bad.stdout
    assert good.returncode == 0, good.stdout


def test_an_unknown_owner_is_taken_for_root(engine):
    twins = Twins(f'{ALPINE} | COPY --chown=app start.sh / | CMD ["stat", "-c%u", "/start.sh"]')
    assert [finding.severity for finding in twins.found()] == ["warning"]
    assert engine.run(twins.files(is_good=False)).stdout == "0\n"


def test_the_history_records_an_argument(engine):
    built = engine.build({"Dockerfile": f"{ALPINE}\nARG TOKEN\nRUN true"}, flags=["--build-arg=TOKEN=made-up"])
    assert built.returncode == 0, built.stdout
    assert "TOKEN=made-up" in engine.docker("history", "--no-trunc", "web:1")
