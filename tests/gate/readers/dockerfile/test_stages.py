import pytest

from tests.support import model_of


def read(text, **beside):
    [dockerfile] = model_of({"Dockerfile": text, **beside}).dockerfiles
    return dockerfile


def env_of(text):
    return {name: value.shown for name, value in read(text).final.env.values.items()}


@pytest.mark.parametrize(
    ("word", "value"),
    [
        ("$A-${A}", "a.b.c-a.b.c"),
        ("'$A'\\$A\"$A\"", "$A$Aa.b.c"),
        ("${EMPTY:-x}${EMPTY-y}${UNSET-z}", "xz"),
        ("${A:+x}${EMPTY:+y}${EMPTY+z}", "xz"),
        ("${A#*.}/${A##*.}/${A%.*}/${A%%.*}", "b.c/c/a.b/a"),
        ("${A/./-}/${A//./-}", "a-b.c/a-b-c"),
        ("${UNSET:-${A}}", "a.b.c"),
        ("v$GIVEN", "v…"),
        ("${EMPTY:?needed}", "…"),
        ("${GIVEN:-fallback}", "fallback"),
    ],
)
def test_expansion(word, value):
    assert env_of(f"FROM alpine\nARG A=a.b.c EMPTY= GIVEN\nENV X={word}") == {"X": value}


def test_an_outer_argument_must_be_declared_again():
    text = "ARG A=1 B=2\nFROM alpine:3.$A\nARG B\nENV X=$A$B"
    assert (read(text).final.base.text, env_of(text)) == ("alpine:3.1", {"X": "2"})


def test_an_empty_default_leaves_the_tag_to_the_build():
    assert read("ARG TAG=\nFROM alpine:${TAG}").final.base.shown == "alpine:…"


def test_a_mount_with_no_target_is_at_the_working_folder():
    [run] = read("FROM alpine\nWORKDIR /work\nRUN --mount=type=cache make").final.steps
    assert run.mounts[0].target == "/work"


def test_one_env_line_sees_only_earlier_lines():
    assert env_of("FROM alpine\nENV A=1\nENV A=2 B=$A") == {"A": "2", "B": "1"}


def test_an_unknown_base_may_set_any_variable():
    assert env_of("FROM example.com/base\nENV A=$B") == {"A": "…"}


def test_a_stage_inherits_and_entrypoint_drops_the_inherited_cmd():
    final = read('FROM alpine AS a\nUSER app\nWORKDIR /x\nCMD ["c"]\nFROM A\nWORKDIR y\nENTRYPOINT ["e"]').final
    assert (final.base.text, final.user.text, final.place.cwd, final.cmd) == ("alpine", "app", "/x/y", None)


def test_onbuild_runs_in_the_child():
    assert env_of("FROM alpine AS a\nONBUILD ENV A=1\nFROM a") == {"A": "1"}


def test_run_in_each_form():
    text = """
        FROM alpine
        ARG V=1
        RUN one $V
        RUN ["two", "$V"]
        RUN <<EOF
        three $V
        EOF
        RUN <<EOF
        #!/usr/bin/env python3
        four
        EOF
        """
    commands = [(command.program, *command.args, command.at.line) for command in read(text).commands]
    assert commands == [("one", "1", 3), ("two", "$V", 4), ("three", "1", 6)]


def test_files_are_followed_through_stages():
    text = "FROM alpine AS a\nWORKDIR /src\nCOPY app/ lib/\nFROM alpine\nCOPY --from=a /src/lib /srv\nCOPY *.ini /etc/"
    model = model_of({"Dockerfile": text, "app/main.py": "", "a.ini": ""})
    place = model.dockerfiles[0].final.place
    found = [place.find(path, model.files) for path in ("/srv/main.py", "/etc/a.ini", "/src/lib/main.py")]
    assert found == ["app/main.py", "a.ini", None]


@pytest.mark.parametrize(
    ("patterns", "ignored"),
    [
        (".env", [".env"]),
        ("**/.env", [".env", "app/.env"]),
        ("/app/", ["app/.env", "app/a.py"]),
        ("*\n!app/*.py", [".env", "app/.env"]),
        ("# app\n*.py", []),
    ],
)
def test_dockerignore(patterns, ignored):
    ignores = read("FROM alpine", **{".dockerignore": patterns}).ignores
    assert list(filter(ignores, (".env", "app/.env", "app/a.py"))) == ignored


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("COPPY a b", "Did you mean `COPY`?"),
        ("RUN a\n  && b", "end that line with `\\`"),
        ("COPY --form=build a b", "Did you mean `--from`?"),
        ("COPY a", "too few arguments"),
        ("HEALTHCHECK --interval=30 CMD true", "a duration with its unit"),
        ("RUN --mount=type=cach,target=/a true", "Did you mean `cache`?"),
        ('ENV A="open', "never closed"),
        ("SHELL bash -c", "not a JSON list"),
        ("ARG TAG=1\nFROM alpine:$TAG", "`ARG` above the first `FROM`"),
    ],
)
def test_what_will_not_build_is_a_fault_at_its_line(line, said):
    model = model_of({"Dockerfile": f"FROM alpine\n{line}\n"})
    [fault] = model.faults
    assert said in fault.message + fault.fix
    assert (fault.at.line, model.dockerfiles) == (2 + line.count("\n"), [])
