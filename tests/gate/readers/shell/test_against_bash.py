"""Real bash is the oracle, with stand-ins on PATH that log their arguments. `alembic` always fails."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.readers.shell import read_script
from policies.model.shell import Place
from policies.model.source import Env, Location, Text
from tests.support import program, reading_of, write_files

M = "alembic upgrade head"
FILES = {
    "scripts/strict.sh": f"#!/bin/bash\nset -e\n{M}\necho done\n",
    "scripts/loose.sh": f"#!/bin/bash\n{M}\necho done\n",
    "scripts/flags.sh": f"#!/bin/bash -e\n{M}\necho done\n",
    "scripts/lib.sh": f'migrate() {{ {M}; }}\nretry() {{ for i in 1 2 3; do "$@" && return 0; done; return 1; }}\n',
    "Makefile": f"NS ?= shop\nstrict:\n\t{M}\n\t@echo done\nloose:\n\t-{M}\njoined:\n\t{M}; echo done\n"
    "deploy: login\n\tkubectl -n $(NS) apply -f $@.yaml\nlogin:\n\tkubectl config use-context $${CONTEXT:-prod}\n",
}
FAILING = [
    M,
    f"{M} || true",
    f"{M} || echo failed",
    f"{M} || {{ echo failed; exit 1; }}",
    f"{M} || exit",
    f"{M} || exit 0",
    f"{M} || (echo failed; exit 1)",
    f"{M} && echo ok",
    f"{M} && echo ok\necho done",
    f"{M} && echo ok || echo failed",
    f"{M} | tee log",
    f"set -o pipefail\n{M} | tee log",
    f"{M} 2>&1 | tee log\nexit ${{PIPESTATUS[0]}}",
    f"set +e\n{M}\necho done",
    f"set +e\n{M}\ncode=$?\nset -e\necho done\nexit $code",
    f"set +e\n{M}\nif [ $? -ne 0 ]; then echo failed; fi",
    f"set +e\n{M}\nif [ $? -ne 0 ]; then exit 1; fi",
    f'{M} || code=$?\necho done\nexit "${{code:-0}}"',
    f"failed=0\n{M} || failed=1\n[ $failed = 0 ]",
    f"if {M}; then echo ok; else echo failed; fi",
    f"if ! {M}; then echo failed; exit 1; fi",
    f"if ! {M}; then exit $?; fi",
    f"! {M}",
    f"{M} &\nwait",
    f"{M} &\nwait $!",
    f"out=$({M})",
    f"export out=$({M})",
    f'echo "$({M})"',
    f"f() {{ local out=$({M}); }}\nf",
    f"f() {{ {M}; echo done; }}\nf",
    f"f() {{ {M}; echo done; }}\nf || exit 1",
    f"({M}; echo done) || exit 1",
    f"for i in 1 2 3; do {M} && break; sleep 0; done",
    f"for i in 1 2 3; do {M} && exit 0; done\nexit 1",
    f"for i in $(seq 1 5); do {M} && break; [ $i -eq 5 ] && exit 1; sleep 0; done",
    f"for ((i = 1; i < 5; i++)); do {M} && exit 0; if ((i == 5)); then exit 1; fi; done",
    f"n=0\nuntil {M}; do n=$((n + 1)); [ $n -ge 3 ] && break; sleep 0; done",
    f"n=0\nuntil {M}; do n=$((n + 1)); if [ $n -ge 3 ]; then exit 1; fi; done",
    f"trap 'exit 0' EXIT\n{M}",
    f"trap 'echo cleaning' EXIT\n{M}",
    f"set +e\ntrap 'exit 1' ERR\n{M}\necho done",
    f"sh -c '{M}; echo done'",
    f"bash -ec '{M}; echo done'",
    f"env A=b timeout 5 {M}",
    f"eval '{M}' || true",
    f"case prod in prod) {M} || : ;; esac",
    "./scripts/strict.sh",
    "./scripts/loose.sh",
    "./scripts/flags.sh",
    "bash scripts/flags.sh",
    "bash -e scripts/loose.sh",
    ". scripts/lib.sh\nmigrate",
    "source scripts/lib.sh\nretry migrate",
    "source scripts/lib.sh\nretry migrate || true",
    "make strict",
    "make loose",
    "make joined",
    "make -i strict",
]
RUNNING = [
    'ns=shop; kubectl -n "$ns" get ${kind:-pods}',
    "args='-n shop'; kubectl $args get; kubectl \"$args\" get",
    'args=(-n "a b"); args+=(get); kubectl "${args[@]}"',
    'k() { kubectl --context prod "$@"; }; k get "a b"',
    "for name in a b; do kubectl delete pod/$name; done",
    "f=k8s/app.yaml; kubectl apply -f ${f%/*} -f ${f##*/} -f ${f/app/web}",
    "kubectl get {pods,services} a\\ b 'c d' $'e\\tf' \\\n  -o wide # comment",
    "kubectl apply -f - <<EOF 2>/dev/null --wait\nkind: Pod\nEOF\nkubectl get pods",
    "env -u X A=b timeout -k 1 5 nice -n 2 kubectl version",
    "sh -c 'kubectl get \"$1\"' sh nodes",
    "x=1; (x=2); kubectl get $x $((x + 2)) $(echo sub) `basename a/b`",
    "make deploy NS=other",
    "if [ a = b ]; then kubectl get one; else kubectl get two; fi",
    "kubectl get a | cat | cat\nkubectl get b",
]


@pytest.fixture(scope="module")
def bash(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("shell"), FILES)
    stand_ins = {"alembic": "exit 1", "kubectl": "printf '%s|' \"$@\" >&3; echo >&3"}
    write_files(folder, {f"bin/{name}": f"#!/bin/sh\n{body}\n" for name, body in stand_ins.items()})
    for path in (*folder.glob("bin/*"), *folder.glob("scripts/*")):
        path.chmod(0o755)
    path = f"{folder}/bin:{program('make').rpartition('/')[0]}:/usr/bin:/bin"

    def run(script, *flags):
        words = [program("bash"), *flags, "-c", f"exec 3>&1 >/dev/null\n{script}"]
        return subprocess.run(words, cwd=folder, env={"PATH": path}, capture_output=True, text=True, timeout=20)

    return run


def read(script, *flags):
    reading = reading_of(FILES)
    text = Text(script, Location("step"))
    return reading, read_script(reading, text, Env(open=False), Place(), ("bash", *flags))


@pytest.mark.parametrize("flags", [("-e",), ("-eo", "pipefail"), ()], ids=" ".join)
@pytest.mark.parametrize("script", FAILING)
def test_a_failure_is_masked_when_bash_exits_0(bash, script, flags):
    migrations = [command for command in read(script, *flags)[1].commands if command.program == "alembic"]
    assert migrations
    assert any(command.mask for command in migrations) == (bash(script, *flags).returncode == 0)


@pytest.mark.parametrize("script", RUNNING)
def test_commands_get_the_words_that_bash_gives_them(bash, script):
    commands = [command for command in read(script)[1].commands if command.program == "kubectl"]
    assert ["|".join(command.args) + "|" for command in commands] == bash(script).stdout.splitlines()


_STATEMENT = st.recursive(
    st.sampled_from([M, "true", "false", "echo a", "set +e", "set -e", "set -o pipefail"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{} && {}", "{} || {}", "{{ {}; {}; }}", "( {}; {} )", "{} | {{ cat; {}; }}", "if {}; then {}; fi"]
        ),
        inner,
        inner,
    ),
    max_leaves=4,
)


@given(st.lists(_STATEMENT, min_size=1, max_size=3).map("\n".join).filter(lambda script: script.count(M) == 1))
def test_no_failure_is_called_masked_that_bash_reports(bash, script):
    if any(command.mask for command in read(script, "-e")[1].commands):
        assert bash(script, "-e").returncode == 0


_TOKENS = [
    "if",
    "then",
    "fi",
    "for x in a",
    "do",
    "done",
    "(",
    ")",
    "{",
    "}",
    "a",
    "'",
    '"',
    "|",
    "&&",
    ";",
    "\n",
    "$(",
]


@given(st.lists(st.sampled_from(_TOKENS), min_size=1, max_size=9).map(" ".join))
def test_a_script_that_bash_parses_is_never_refused(script):
    if read(script)[0].faults:
        assert subprocess.run([program("bash"), "-n"], input=script, capture_output=True, text=True).returncode
