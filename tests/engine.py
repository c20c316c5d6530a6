"""A real Docker engine for tests, in namespaces of its own with no route out. It never uses the developer's."""

import os
import re
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.databases import postgres_program
from tests.servers import wait_for
from tests.support import ROOT, program

# Where `scripts/install-tools` unpacks the client, the proxy for published ports, and containerd's shims.
_FOLDERS = ("dockerd/usr/bin", "dockerd/usr/sbin", "containerd/usr/bin", "runc/usr/sbin")
# With a /run of its own, it finds no other containerd, and leaves nothing behind.
_START = 'mount -t tmpfs none /run && ip link set lo up && exec dockerd "$@"'
_POSTGRES_ENTRYPOINT = """\
#!/bin/sh -e
echo "${POSTGRES_PASSWORD:?}" >/tmp/password
initdb --no-sync --username="${POSTGRES_USER:-postgres}" --pwfile=/tmp/password --auth=scram-sha-256 -E UTF8 /tmp/data
echo 'host all all all scram-sha-256' >>/tmp/data/pg_hba.conf
exec postgres -D /tmp/data -c listen_addresses='*' -c dynamic_shared_memory_type=mmap "$@"
"""


class Engine(NamedTuple):
    pid: int
    env: dict[str, str]

    def inside(self, *words):
        """A command for `env`, in the engine's network, where published ports are on the loopback."""
        return ["nsenter", f"--net=/proc/{self.pid}/ns/net", *map(str, words)]

    def docker(self, *words, stdin=None):
        done = subprocess.run(["docker", *words], env=self.env, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def import_image(self, name, paths, texts, *instructions):
        """From this machine's files at their own paths, and from `texts`. No registry can be reached."""
        with tarfile.open(fileobj=(buffer := BytesIO()), mode="w", dereference=True) as archive:
            for path in sorted({*map(str, paths)}):
                archive.add(path)
            for path, text in {"tmp": None, **texts}.items():
                entry = tarfile.TarInfo(path)
                entry.type = tarfile.DIRTYPE if text is None else tarfile.REGTYPE
                entry.mode, entry.size = 0o777, len(text or "")
                archive.addfile(entry, BytesIO((text or "").encode()))
        changes = (word for instruction in instructions for word in ("--change", instruction))
        self.docker("import", *changes, "-", name, stdin=buffer.getvalue())


@contextmanager
def docker_engine():
    """Use it in a module's or session's fixture: it takes seconds."""
    for name in ("dockerd", "containerd", "runc", "ip", "nsenter", "unshare"):
        program(name)
    if os.geteuid() or subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("a Docker engine needs root, with the right to make namespaces")
    with tempfile.TemporaryDirectory(prefix="engine") as folder:  # a socket's path must be short
        path = os.pathsep.join([*(str(ROOT / ".tools" / one) for one in _FOLDERS), os.environ["PATH"]])
        env = {name: value for name, value in os.environ.items() if not name.startswith("DOCKER_")}
        env |= {"PATH": path, "DOCKER_HOST": f"unix://{folder}/socket", "DOCKER_CONFIG": folder}
        Path(folder, "daemon.json").write_text(f'{{"deprecated-key-path": "{folder}/key.json"}}')
        flags = [f"--host={env['DOCKER_HOST']}", f"--data-root={folder}/data", f"--config-file={folder}/daemon.json"]
        flags += ["--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        # Its containers end with the first process of the namespace.
        apart = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        with (
            open(f"{folder}/log", "w") as log,
            subprocess.Popen([*apart, "sh", "-c", _START, "sh", *flags], env=env, stdout=log, stderr=log) as process,
        ):

            def answers():
                assert process.poll() is None, Path(folder, "log").read_text()
                return subprocess.run(["docker", "info"], env=env, capture_output=True).returncode == 0

            try:
                wait_for(answers)
                yield Engine(process.pid, env)
            finally:
                process.kill()


def import_postgres(engine, name):
    """A stand-in for the official image, which honours its variables and passes its arguments to the server."""
    programs = [Path(postgres_program(one)) for one in ("postgres", "initdb")]
    config = [postgres_program("pg_config"), "--sharedir", "--pkglibdir"]
    share, modules = map(Path, subprocess.check_output(config, text=True).split())
    binaries = [*programs, "/bin/sh", modules / "plpgsql.so", modules / "dict_snowball.so"]
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *binaries], text=True))
    data = [*share.glob("*.*"), *(share / one for one in ("extension", "timezonesets", "tsearch_data"))]
    engine.import_image(
        name,
        [*binaries, *map(os.path.normpath, libraries), *data, *share.glob("*zone*/UTC")],
        {"entrypoint": _POSTGRES_ENTRYPOINT, "etc/passwd": "postgres:x:999:999::/tmp:/bin/sh\n"},
        'ENTRYPOINT ["/entrypoint"]',
        f"ENV PATH={programs[0].parent}",
        "USER 999",
    )
