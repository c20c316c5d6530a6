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
OTHER_PYTHON, ALPINE_PYTHON = "python:3.10-slim", PYTHON.replace("slim", "alpine")
GO = "golang:1.19"
_PATH = "ENV PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin"
_DEBIAN_PROGRAMS = (
    "sh bash env cat chmod chown cp dirname echo false find grep id ln ls mkdir mv printf rm sed sleep tar test touch "
    "tr true uname useradd groupadd apt-get dpkg"
)
_NOT_FOR_RUNNING = re.compile(
    r"/(test|idlelib|tkinter|site-packages|config-[^/]*|lib2to3|pydoc_data)(/|$)|\.opt-\d\.pyc$"
    r"|/go/(src|pkg/\w+)/(cmd|crypto|debug|go|net/http)/|/testdata/|_test\.go$"
)
# What a manylinux wheel may take for granted.
_FOR_WHEELS = ("libdl.so.2", "libgcc_s.so.1", "libpthread.so.0", "librt.so.1", "libstdc++.so.6", "libresolv.so.2")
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
        if make := _MAKERS.get(reference) or _MAKERS.get(reference.partition(":")[0]):
            name = f"stand-in:{make.__name__}"
            engine.once(name, make, engine, name)
            engine.once(reference, engine.docker, "tag", name, reference)
            imported.append(reference)
    return imported


def _busybox(engine, name, paths=()):
    """As on Alpine, there is no bash, and no glibc for a program to load."""
    program("busybox")
    busybox = ROOT / ".tools/busybox/bin/busybox"
    applets = set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}
    links = {f"bin/{applet}": "busybox" for applet in applets} | {"usr/bin/env": "/bin/busybox"}
    paths = {"bin/busybox": busybox, **dict(paths)}
    import_image(engine, name, paths, _accounts(), _PATH, 'CMD ["/bin/sh"]', links=links)


def _alpine(engine, name):
    """BusyBox and musl's loader. It has no apk, and no Python where it stands for Python's Alpine image."""
    program("musl")
    (loader,) = (ROOT / ".tools/musl/lib").glob("ld-musl-*")
    _busybox(engine, name, {f"lib/{loader.name}": loader})


def _distroless(engine, name):
    import_image(engine, name, {}, _accounts(nonroot=65532), _PATH)


def _debian(engine, name, paths=(), instructions=(), links=(), **accounts):
    """Its apt-get starts, and has nothing to install."""
    programs = {f"usr/bin/{one}": program(one) for one in _DEBIAN_PROGRAMS.split()}
    programs |= {"usr/share/dpkg": "/usr/share/dpkg", **dict(paths)}
    binaries = [*programs.values(), *(so for one in programs.values() for so in Path(one).glob("lib-dynload/*.so"))]
    libraries = _libraries(one for one in binaries if os.path.isfile(one))
    (libc,) = (Path(one) for one in libraries if one.endswith("/libc.so.6"))
    libraries |= {str(one): one for one in map(libc.with_name, _FOR_WHEELS) if one.exists()}
    # One under a home folder would be out of other users' reach.
    paths = programs | {re.sub(r"^/(?!lib|usr/lib).*/", "/usr/lib/", path): path for path in libraries}
    texts = _accounts(**accounts) | dict.fromkeys(("etc/apt/apt.conf.d/empty", "var/lib/dpkg/status"), "")
    import_image(engine, name, paths, texts, _PATH, *instructions, links={"bin": "usr/bin", **dict(links)})


def _interpreter(engine, name, binary, library, paths=(), instructions=()):
    paths = {f"usr/local/bin/{library.name}": binary, f"usr/local/lib/{library.name}": library, **dict(paths)}
    links = dict.fromkeys(("usr/local/bin/python", "usr/local/bin/python3"), library.name)
    _debian(engine, name, paths, [*instructions, 'CMD ["python3"]'], links)


def _python(engine, name):
    """Its pip and uv install the wheels of `scripts/wheels.txt`, and spend no time on compiling them."""
    binary, library = os.path.realpath(sys.executable), Path(sysconfig.get_path("stdlib"))
    offline = "ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels PIP_COMPILE=0 UV_OFFLINE=1"
    _interpreter(engine, "bare-python", binary, library, {"wheels": ROOT / ".tools/wheels"}, [offline])
    built = engine.build({"Dockerfile": "FROM bare-python\nRUN python -m ensurepip --default-pip"}, name)
    assert built.returncode == 0, built.stdout


def _other_python(engine, name):
    """Without pip."""
    binary = Path(program("other-python")).resolve()
    _interpreter(engine, name, binary, binary.parent.parent / "lib" / binary.name)


def _node(engine, name):
    """Its npm installs only what is in the build's context."""
    npm = Path(program("npm")).resolve().parent.parent
    paths = {"usr/local/bin/node": os.path.realpath(program("node")), "usr/local/lib/node_modules/npm": npm}
    links = {"usr/local/bin/npm": "../lib/node_modules/npm/bin/npm-cli.js"}
    _debian(engine, name, paths, ["ENV npm_config_offline=true npm_config_update_notifier=false"], links, node=1000)


def _golang(engine, name):
    """With only as much of the library as `net` and `time` need."""
    program("go-1.19")
    root = ROOT / ".tools/go-1.19/usr/lib/go-1.19"
    paths = {f"usr/local/go/{part}": root / part for part in ("VERSION", "bin/go", "pkg", "src")}
    _debian(engine, name, paths, ["ENV GOROOT=/usr/local/go GOPROXY=off"], {"usr/local/bin/go": "../go/bin/go"})


_MAKERS = {
    **dict.fromkeys(("alpine", ALPINE_PYTHON), _alpine),
    **dict.fromkeys(("gcr.io/distroless/static", "gcr.io/distroless/static-debian12"), _distroless),
    "busybox": _busybox,
    "debian": _debian,
    PYTHON: _python,
    OTHER_PYTHON: _other_python,
    GO: _golang,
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

    with tarfile.open(fileobj=(buffer := BytesIO()), mode="w", format=tarfile.GNU_FORMAT, dereference=True) as archive:
        for path, mode in {"tmp": 0o1777, "root": 0o700, "home": 0o755, "var": 0o755, "opt": 0o755}.items():
            add(path, tarfile.DIRTYPE, mode)
        for path, own in paths.items():
            archive.add(own, path, filter=lambda entry: None if _NOT_FOR_RUNNING.search(entry.name) else entry)
        for path, text in texts.items():
            add(path, tarfile.REGTYPE, 0o755, text)
        for path, target in dict(links).items():
            add(path, tarfile.SYMTYPE, 0o777, target=target)
    changes = (word for instruction in instructions for word in ("--change", instruction))
    engine.docker("import", *changes, "-", name, stdin=buffer.getvalue())
