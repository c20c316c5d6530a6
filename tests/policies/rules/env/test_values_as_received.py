"""Values that reach a process otherwise than they were meant, each beside its correct twin."""

import json
from base64 import b64encode

import pytest

from tests.policies.rules.env.support import deployed, kube, reported, verdicts
from tests.support import places, workflow

URL = {"main.py": 'import os\nos.environ["MQ_URL"]\n'}
FROM_MAP = "envFrom: [{configMapRef: {name: app}}]"
FROM_SECRET = "envFrom: [{secretRef: {name: app}}]"


def config(**data):
    return {"k8s/config.yaml": kube("ConfigMap", "app", f"data: {json.dumps(data)}")}


def secret(**data):
    encoded = {key: b64encode(text.encode()).decode() for key, text in data.items()}
    return {"k8s/config.yaml": kube("Secret", "app", f"data: {json.dumps(encoded)}")}


@pytest.mark.parametrize(
    ("env", "files", "settings", "expected"),
    [
        ({"MQ_URL": "amqp://$(MQ_HOST)", "MQ_HOST": "mq"}, {}, {}, "error"),
        ({"MQ_HOST": "mq", "MQ_URL": "amqp://$(MQ_HOST)"}, {}, {}, ""),
        ({"MQ_URL": "amqp://mq:$(MQ_PORT)", "MQ_PORT": "1"}, {}, {}, "error"),
        ({"MQ_URL": "amqp://$(MQ_SERVICE_HOST):$(MQ_SERVICE_PORT)"}, {}, {}, ""),
        ({"MQ_URL": "amqp://$(MQ_HOST)", "MQ_HOST": "mq"}, {}, {"container": FROM_SECRET}, "warning"),
        ({"MQ_URL": "amqp://$(MQ_HOST)"}, {}, {"container": FROM_SECRET}, ""),
        ({"MQ_URL": "amqp://$(MQ_HOST)"}, config(MQ_HOST="mq"), {"container": FROM_MAP}, ""),
        ({"MQ_URL": "amqp://$(MQ_HOST)"}, {}, {}, "error"),
        ({"MQ_URL": "amqp://$(MQ_HOST)"}, {"azure-pipelines.yml": ""}, {}, ""),
        ({"MQ_URL": "amqp://$(MQ_HOST)"}, workflow("sed -i 's/$(MQ_HOST)/mq/' k8s/*; kubectl apply -f k8s"), {}, ""),
        ({"MQ_URL": "amqp://$(MQ_HOST)"}, {}, {"build": "ENV MQ_HOST=mq"}, "error"),
        ({"MQ_URL": "amqp://$$(MQ_HOST)", "MQ_HOST": "mq"}, {}, {}, ""),
        ({"MQ_URL": "x", "NODE": "$(HOSTNAME)"}, {}, {}, "warning"),
        ({"MQ_URL": "x", "LD_LIBRARY_PATH": "/a:$(LD_LIBRARY_PATH)"}, {}, {}, ""),
        ({"MQ_HOST": "mq", "MQ_URL": "amqp://${MQ_HOST}"}, {}, {}, "error"),
        ({"MQ_HOST": "mq", "MQ_URL": "amqp://${MQ_HOST}"}, workflow("envsubst < k8s/pod.yaml"), {}, ""),
        ({"MQ_HOST": "${MQ_HOST}", "MQ_URL": "amqp://${MQ_HOST}"}, {}, {}, ""),
        ({"MQ_HOST": "mq", "MQ_URL": "x", "SPRING_URL": "amqp://${MQ_HOST}"}, {}, {}, ""),
        (
            {"MQ_HOST": "mq", "MQ_URL": "amqp://${MQ_HOST}"},
            {"main.py": 'import os\nos.path.expandvars(os.environ["MQ_URL"])\n'},
            {},
            "",
        ),
        ({}, config(MQ_HOST="mq", MQ_URL="amqp://$(MQ_HOST)"), {"container": FROM_MAP}, "error"),
        ({"MQ_URL": "x"}, {}, {"container": 'args: [python, main.py, "--workers=$(WORKERS)"]'}, "error"),
        ({"MQ_URL": "x", "WORKERS": "2"}, {}, {"container": 'args: [python, main.py, "$(WORKERS)"]'}, ""),
        ({"MQ_URL": "x"}, {}, {"container": 'command: [sh, -c, "echo $(date) $(PWD); python main.py"]'}, ""),
    ],
)
def test_references(env, files, settings, expected):
    assert verdicts(deployed(URL | files, env=env, **settings)) == (expected and f"{expected} unexpanded-reference")


def test_a_reference_shows_both_entries_and_names_the_near_miss():
    (late,) = reported(deployed(URL, env={"MQ_URL": "amqp://$(MQ_HOST)", "MQ_HOST": "mq"}))
    assert (places(late), late.fix) == (
        ["k8s/pod.yaml:9", "k8s/pod.yaml:10"],
        "Move `MQ_HOST` above `MQ_URL` in `env`.",
    )
    (slip,) = reported(deployed(URL, env={"MQ_HOST": "mq", "MQ_URL": "amqp://$(MQ_HOTS)"}))
    assert slip.fix == "Write `$(MQ_HOST)`."


@pytest.mark.parametrize(
    ("name", "text", "code", "expected"),
    [
        ("DB_PASSWORD", "hunter2\n", "os.environ[@]", "error"),
        ("DB_PASSWORD", "hunter2", "os.environ[@]", ""),
        ("DB_PASSWORD", "hunter2\n", "os.environ[@].strip()", ""),
        ("DB_PASSWORD", "hunter2\n", "", "warning"),
        ("DATABASE_URL", "postgres://db/shop\n", "os.getenv(@)", "error"),
        ("API_URL", "http://api\n", "os.getenv(@)", "warning"),
        ("API_URL", '"http://api"', "os.getenv(@)", "error"),
        ("JWT_SECRET", "hunter2\n", "os.environ[@]", ""),
        ("API_TOKEN", "two\nlines\n", "os.environ[@]", ""),
        ("GREETING", '"hello"', "os.environ[@]", ""),
    ],
)
def test_stray_characters(name, text, code, expected):
    files = {"main.py": f"import os\n{code.replace('@', repr(name))}\n", **secret(**{name: text})}
    assert verdicts(deployed(files, container=FROM_SECRET)) == (expected and f"{expected} stray-characters")
    assert "hunter2" not in repr(reported(deployed(files, container=FROM_SECRET)))


def settings(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return f"from pydantic_settings import BaseSettings\nclass Settings(BaseSettings):\n{body}Settings()"


SPLITS = ('@field_validator("size", mode="before")', "def split(cls, v): return v")


@pytest.mark.parametrize(
    ("code", "bad", "good"),
    [
        ('int(os.getenv("SIZE", "5"))', "30s", "30"),
        ('int(os.getenv("SIZE", "5"))', "", " 5\n"),
        ('int(os.getenv("SIZE") or 5)', "1.048576e+06", ""),
        ('float(os.environ["SIZE"])', "1,5", "1e+06"),
        ('import json\njson.loads(os.environ["SIZE"])', "a,b", '["a"]'),
        ('def number(name):\n    return int(os.environ[name])\nnumber("SIZE")', "ten", "${SIZE}"),
        ('import environ\nenviron.Env().int("SIZE", default=1)', "10Mi", "10"),
        ('import environ\nint(environ.Env().bool("SIZE"))', None, "true"),
        ('try:\n    int(os.getenv("SIZE"))\nexcept ValueError:\n    pass', None, "auto"),
        ('size = os.getenv("SIZE")\nif size != "auto":\n    int(size)', None, "auto"),
        ('size = os.getenv("SIZE")\nif size == "auto":\n    size = 4\nint(size)', None, "auto"),
        ('int(os.environ["SIZE"].strip("s"))', None, "30s"),
        ('int(os.environ["SIZE"], 16)', None, "ff"),
        ('def later():\n    return int(os.environ["SIZE"])', None, "30s"),
        (settings("size: int = 1"), "10Mi", "1_000"),
        (settings("size: bool = False"), "enabled", "On"),
        (settings("size: list[str] = []", *SPLITS), "a,b", '["a", "b"]'),
        (settings("size: int = 1", *SPLITS), None, "10Mi"),
        (settings("size: list[str] | str = []"), None, "a,b"),
        (settings("size: Annotated[list[str], NoDecode] = []"), None, "a,b"),
        (settings("model_config = {'env_ignore_empty': True}", "size: int = 1"), "x", ""),
    ],
)
def test_values_that_python_parses(code, bad, good):
    files = {"main.py": f"import os\n{code}\n"}
    assert verdicts(deployed(files, env={"SIZE": good})) == ""
    assert bad is None or verdicts(deployed(files, env={"SIZE": bad})) == "error unusable-value"


@pytest.mark.parametrize(("kind", "bad", "good"), [("time.Duration", "30", "1m30s"), ("int64", "1e+06", "")])
def test_values_that_go_parses(kind, bad, good):
    code = f'package main\nimport "github.com/caarlos0/env/v11"\ntype Config struct {{\n Size {kind} `env:"SIZE"`\n}}\n'
    files = {"go.mod": "module shop\n", "main.go": code + "func main() {\n c := Config{}\n env.Parse(&c)\n}\n"}
    found = [verdicts(deployed(files, "go run .", {"SIZE": text})) for text in (bad, good)]
    assert found == ["error unusable-value", ""]


@pytest.mark.parametrize(
    ("kind", "spec", "expected"),
    [
        ("ExternalSecret", "{data: [{secretKey: MQ_URI}]}", "error missing-variable"),
        ("ExternalSecret", "{data: [{secretKey: MQ_URL}]}", ""),
        ("ExternalSecret", "{data: [{secretKey: OTHER}], dataFrom: [{extract: {key: a}}]}", ""),
        ("SealedSecret", "{encryptedData: {OTHER: AgB}}", "error missing-variable"),
        ("SealedSecret", "{encryptedData: {MQ_URL: AgB}}", ""),
    ],
)
def test_secrets_that_an_operator_makes(kind, spec, expected):
    maker = kube(kind, "app", f"spec: {spec}").replace("v1", "example.com/v1", 1)
    assert verdicts(deployed(URL | {"k8s/secret.yaml": maker}, container=FROM_SECRET)) == expected


def test_a_reference_to_an_optional_key_that_is_missing():
    source = "- {name: EXTRA, valueFrom: {configMapKeyRef: {name: app, key: extra, optional: true}}}"
    files = deployed(URL | config(other="x"), env={"MQ_URL": "amqp://mq/$(EXTRA)"}, container="  " + source)
    assert verdicts(files) == ""


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('Config().get("SIZE")', "error missing-variable"),
        ('Config(environ={"SIZE": "1"}).get("SIZE")', ""),
        ('try:\n    json.loads(os.getenv("SIZE", ""))\nexcept json.JSONDecodeError:\n    pass', ""),
    ],
)
def test_reads_that_need_no_variable(code, expected):
    assert (
        verdicts(deployed({"main.py": f"import json, os\nfrom starlette.config import Config\n{code}\n"})) == expected
    )
