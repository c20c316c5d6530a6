import pytest

from tests.policies.rules.image.starting.support import assert_silent, assert_twins

SERVE = '"gunicorn", "app.main:app"'
EVALS = {"run.sh*": '#!/bin/sh\n«exec "$@"¦eval "exec $*"»\n'}
CASES = [
    ("expands `$PORT`", f'FLASK | ALL | ENV PORT=80 | CMD [{SERVE}, "-b", ":«$PORT¦80»"]'),
    ("expands `$PORT`", 'FLASK | ALL | CMD «["flask", "run", "--port=${PORT:-80}"]¦flask run --port=${PORT:-80}»'),
    ("expands `$PORT`", f'FLASK | ALL | ENTRYPOINT ["./run.sh"] | CMD [{SERVE}, "-b", ":$PORT"]', EVALS),
    ("expands `$APP`", 'PYTHON | ALL | ENV APP=/srv | CMD [«"$APP/run.sh"¦"sh", "-c", "$APP/run.sh"»]'),
    ("expands `$JAVA_OPTS`", 'FROM eclipse-temurin:21 | CMD ["java", «"$JAVA_OPTS", ¦»"-version"]'),
    ("expands `$PORT`", 'GO | FROM scratch | COPY --from=build /out/server / | CMD ["/server"«, "-port", "$PORT"¦»]'),
    ("?expands `$PORT`", f'FROM example.com/base | CMD [{SERVE}«, "-b", ":$PORT"¦»]'),
    ("reads `&&`", 'PYTHON | ALL | CMD [«"python", "hello.py", "&&", "ls"¦"sh", "-c", "python hello.py && ls"»]'),
    ("as one word", 'PYTHON | ALL | CMD ["python« ¦", "»hello.py"]'),
    ("are one word", f'FLASK | ALL | CMD [{SERVE}, "--bind« ¦=»:80"]'),
    ("not valid JSON", """PYTHON | ALL | CMD «['python', 'hello.py']¦[ -f hello.py ] && python hello.py»"""),
    ("not valid JSON", 'PYTHON | ALL | CMD [ "python", "hello.py"«,¦» ]'),
    ("not valid JSON", 'PYTHON | ALL | CMD ["python", "hello.py"]« # serve¦»'),
    ("only the next word", 'PYTHON | ALL | CMD ["sh", "-c", "python«", "¦ »hello.py"]'),
    ("is dropped", 'PYTHON | ALL | ENTRYPOINT «./run.sh¦["./run.sh"]» | CMD ["python", "hello.py"]'),
    ("is dropped", 'PYTHON | ALL | ENTRYPOINT «python¦["python"]» | CMD ["hello.py"]'),
    ("?is dropped", 'FLASK | ALL | ENTRYPOINT gunicorn app.main:app«¦ "$0" "$@"» | CMD ["-w", "4"]'),
    ("`/bin/sh -c", 'PYTHON | ALL | ENTRYPOINT ["python"] | CMD «hello.py¦["hello.py"]»'),
    ("its own name", 'FROM gcr.io/distroless/nodejs22-debian12 | ALL | CMD [«"node", ¦»"a.js"]', {"a.js": ""}),
    ("its own name", 'PYTHON | ALL | ENTRYPOINT ["python"] | CMD [«"python", ¦»"hello.py"]'),
    ("taken for the program", 'PYTHON | ALL | «CMD¦ENTRYPOINT» ["python", "hello.py"] | CMD ["--quiet"]'),
    (
        "never runs",
        f'FLASK | ALL | ENTRYPOINT ["./run.sh"] | CMD [{SERVE}]',
        {"run.sh*": '#!/bin/sh\necho migrating\nflask db upgrade\n«¦exec "$@"»\n'},
    ),
    ("background", f'FLASK | ALL | CMD [{SERVE}«, "--daemon"¦»]'),
    ("background", 'NODE | RUN npm i -g pm2 | CMD ["«pm2¦pm2-runtime»", "start", "a.js"]'),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[1])
def test_the_form_defeats_the_words(case):
    assert_twins("image/command-form", *case)


@pytest.mark.parametrize(
    "case",
    [
        ('PYTHON | CMD ["python", "-c", "print(\'$HOME\')"]',),
        ('NODE | CMD ["node", "-e", "console.log(`${PORT}`)"]',),
        ('PYTHON | ALL | ENTRYPOINT ["./run.sh"] | CMD python hello.py $PORT',),
        ('PYTHON | ALL | ENTRYPOINT ["/bin/sh", "-c"] | CMD ["python hello.py $PORT && ls"]',),
        ('PYTHON | ALL | ENTRYPOINT ["./run.sh"] | CMD ["python hello.py"]', {"run.sh*": "#!/bin/sh\nexec $@\n"}),
        ('PYTHON | ALL | CMD ["sh", "-c", "python \\"$0\\"", "hello.py"]',),
        ('PYTHON | ALL | CMD ["python", "hello.py", "$DIR"]', {"hello.py": "from os.path import expandvars\n"}),
        ('FROM eclipse-temurin:21 | CMD ["java", "-Dserver.port=${PORT}", "Main"]',),
        ('PYTHON | ALL | ENTRYPOINT ["python", "a.py"] | CMD ls $HOME', {"a.py": "import subprocess\n"}),
        ('DEBIAN | CMD ["find", ".", "-exec", "ls", "{}", ";"]',),
        ('FROM example.com/base | CMD ["--verbose", "$X"]',),
        ('FROM nginx:1.27 | CMD ["-g", "daemon off;"]',),
        ("FLASK | ALL | CMD gunicorn -D app.main:app && tail -f /dev/null",),
        ("PYTHON | ALL | ENTRYPOINT python hello.py | CMD []",),
    ],
    ids=lambda case: case[0],
)
def test_correct_forms(case):
    assert_silent(*case)
