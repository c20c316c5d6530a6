"""Modes and line ends are those of a fresh clone, which is the oracle."""

import os
import subprocess

import pytest

from gate.readers.checked_out import checked_out
from gate.readers.checkout import work_tree
from tests.support import program

LF, CRLF = r"printf 'a\n' > a.sh", r"printf 'a\r\n' > a.sh"
COMMIT = "git add . && git commit -qm a"


@pytest.mark.parametrize(
    "history",
    [
        f"{LF}",
        f"{CRLF} && chmod +x a.sh",
        f"{LF} && {COMMIT} && chmod +x a.sh",
        f"{LF} && {COMMIT} && git config core.fileMode false && chmod +x a.sh",
        f"{LF} && git config core.fileMode false && git add --chmod=+x a.sh",
        f"{CRLF} && git config core.autocrlf true",
        f"{CRLF} && echo '* text=auto' > .gitattributes",
        f"{CRLF} && {COMMIT} && echo '* text=auto eol=lf' > .gitattributes",
        f"{LF} && echo '*.sh eol=crlf' > .gitattributes",
        f"{LF} && printf '* eol=crlf\\n*.sh -text\\n' > .gitattributes",
        f"{CRLF} && echo 'bin/*.sh text' > .gitattributes",
    ],
)
def test_a_file_is_read_as_a_clone_will_have_it(tmp_path, history):
    identity = {f"GIT_{role}_{part}": "a@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}

    def run(script):
        env = {**os.environ, **identity, "GIT_CONFIG_GLOBAL": os.devnull}
        subprocess.run([program("sh"), "-c", script], cwd=tmp_path, env=env, check=True, capture_output=True)

    run(f"git init -q work && cd work && {history}")
    files = work_tree(str(tmp_path / "work"))
    predicted = files.is_executable("a.sh"), checked_out(files, "a.sh").data
    run("cd work && git add . && git commit --allow-empty -qm b && git clone -q . ../clone")
    cloned = tmp_path / "clone/a.sh"
    assert predicted == (bool(cloned.stat().st_mode & 0o100), cloned.read_bytes())
