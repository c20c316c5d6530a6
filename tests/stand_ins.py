"""Stand-ins for public images, made of this machine's own programs, since the tests reach no registry."""

import os
import re
import subprocess
import sys
import sysconfig
import tarfile
from io import BytesIO
from pathlib import Path

from tests.databases import postgres_program
from tests.support import ROOT, program

PYTHON = "python:{}.{}-slim".format(*sys.version_info)
_PATH = "ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
_DEBIAN_PROGRAMS = (
    "sh bash env cat chmod chown cp dirname echo false find grep id ln ls mkdir mv printf rm sed sleep tar test touch "
    "tr true uname useradd groupadd apt-get"
)
_NOT_FOR_RUNNING = r"/(test|idlelib|tkinter|site-packages|config-[^/]*|lib2to3|pydoc_data)(/|$)|\.opt-\d\.pyc$"
_POSTGRES_ENTRYPOINT = """\
#!/bin/sh -e
echo "${POSTGRES_PASSWORD:?}" >/tmp/password
initdb --no-sync --username="${POSTGRES_USER:-postgres}" --pwfile=/tmp/password --auth=scram-sha-256 -E UTF8 /tmp/data
echo 'host all all all scram-sha-256' >>/tmp/data/pg_hba.conf
exec postgres -D /tmp/data -c listen_addresses='*' -c dynamic_shared_memory_type=mmap "$@"
"""


def import_named(engine, text):
    """Each stand-in that a Dockerfile or a manifest names, under the tag that it gives."""
    imported = []
    named = re.findall(r"(?:FROM|image:)\s+[\"']?([\w./-]+(?::[\w.-]+)?)", text)
    for reference in dict.fromkeys(named):
        name = reference.partition(":")[0]
        if name in _MAKERS and not (name != "alpine" and "alpine" in reference):
            if not engine.docker("images", "--quiet", f"{name}:stand-in"):
                _MAKERS[name](engine, f"{name}:stand-in")
            engine.docker("tag", f"{name}:stand-in", reference)
            imported.append(reference)
    return imported


def _busybox(engine, name):
    """As on Alpine, there is no bash, and no glibc for a program to load."""
    program("busybox")
    busybox = ROOT / ".tools/busybox/bin/busybox"
    applets = set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}
    links = {f"bin/{applet}": "busybox" for applet in applets} | {"usr/bin/env": "/bin/busybox"}
    import_image(engine, name, {"bin/busybox": busybox}, _accounts(), _PATH, 'CMD ["/bin/sh"]', links=links)


def _distroless(engine, name):
    import_image(engine, name, {}, _accounts(nonroot=65532), _PATH)


def _debian(engine, name, paths=(), instructions=(), links=(), **accounts):
    programs = {f"usr/bin/{one}": program(one) for one in _DEBIAN_PROGRAMS.split()} | dict(paths)
    binaries = [*programs.values(), *(so for one in programs.values() for so in Path(one).glob("lib-dynload/*.so"))]
    libraries = _libraries(one for one in binaries if os.path.isfile(one))
    # One under a home folder would be out of other users' reach.
    paths = programs | {re.sub(r"^/(?!lib|usr/lib).*/", "/usr/lib/", path): path for path in libraries}
    import_image(
        engine, name, paths, _accounts(**accounts), _PATH, *instructions, links={"bin": "usr/bin", **dict(links)}
    )


def _python(engine, name):
    """Its pip installs the wheels that `scripts/install-tools` downloads."""
    library = Path(sysconfig.get_path("stdlib"))
    paths = {
        f"usr/local/bin/{library.name}": os.path.realpath(sys.executable),
        f"usr/local/lib/{library.name}": library,
        "wheels": ROOT / ".tools/wheels",
    }
    links = dict.fromkeys(("usr/local/bin/python", "usr/local/bin/python3"), library.name)
    _debian(engine, "bare-python", paths, ["ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels", 'CMD ["python3"]'], links)
    text = "FROM bare-python\nRUN python -m ensurepip --default-pip"
    built = engine.build({"Dockerfile": text}, name)
    assert built.returncode == 0, built.stdout


def _node(engine, name):
    """Without npm."""
    _debian(engine, name, {"usr/local/bin/node": os.path.realpath(program("node"))}, node=1000)


_MAKERS = {
    **dict.fromkeys(("alpine", "busybox"), _busybox),
    **dict.fromkeys(("gcr.io/distroless/static", "gcr.io/distroless/static-debian12"), _distroless),
    "debian": _debian,
    "python": _python,
    "node": _node,
}


def import_postgres(engine, name):
    """A stand-in for the official image, which honours its variables and passes its arguments to the server."""
    programs = [Path(postgres_program(one)) for one in ("postgres", "initdb")]
    config = [postgres_program("pg_config"), "--sharedir", "--pkglibdir"]
    share, modules = map(Path, subprocess.check_output(config, text=True).split())
    binaries = [*programs, "/bin/sh", modules / "plpgsql.so", modules / "dict_snowball.so"]
    data = [*share.glob("*.*"), *(share / one for one in ("extension", "timezonesets", "tsearch_data"))]
    import_image(
        engine,
        name,
        {str(path): path for path in (*binaries, *data, *share.glob("*zone*/UTC"))} | _libraries(binaries),
        {"entrypoint": _POSTGRES_ENTRYPOINT, "etc/passwd": "postgres:x:999:999::/tmp:/bin/sh\n"},
        'ENTRYPOINT ["/entrypoint"]',
        f"ENV PATH={programs[0].parent}",
        "USER 999",
    )


def _accounts(**more):
    ids = {"root": 0, "nobody": 65534, **more}
    homes = {name: f"/home/{name}" if number else "/root" for name, number in ids.items()}
    return {
        "etc/passwd": "".join(f"{name}:x:{n}:{n}::{homes[name]}:/bin/sh\n" for name, n in ids.items()),
        "etc/group": "".join(f"{name}:x:{number}:\n" for name, number in ids.items()),
    }


def _libraries(binaries):
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True).stdout
    return {path: path for path in map(os.path.normpath, re.findall(r"(/\S+) \(0x", listing))}


def import_image(engine, name, paths, texts, *instructions, links=()):
    """`paths` gives this machine's file or folder for each path of the image."""

    def add(path, kind, mode, text="", target=""):
        entry = tarfile.TarInfo(path)
        entry.type, entry.mode, entry.size, entry.linkname = kind, mode, len(text), target
        archive.addfile(entry, BytesIO(text.encode()))

    with tarfile.open(fileobj=(buffer := BytesIO()), mode="w", dereference=True) as archive:
        for path, mode in {"tmp": 0o1777, "root": 0o700, "home": 0o755, "var": 0o755, "opt": 0o755}.items():
            add(path, tarfile.DIRTYPE, mode)
        for path, own in paths.items():
            archive.add(own, path, filter=lambda entry: None if re.search(_NOT_FOR_RUNNING, entry.name) else entry)
        for path, text in texts.items():
            add(path, tarfile.REGTYPE, 0o755, text)
        for path, target in dict(links).items():
            add(path, tarfile.SYMTYPE, 0o777, target=target)
    changes = (word for instruction in instructions for word in ("--change", instruction))
    engine.docker("import", *changes, "-", name, stdin=buffer.getvalue())
