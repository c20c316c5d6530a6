"""A case expects ports: `lo:` is bound to the loopback, `?` is unknown, and `+` says that there may be more."""

import pytest

from tests.served import EXPRESS, FASTAPI, FLASK, UVICORN, deployment, django, env, go, image
from tests.support import model_of


def listening(files, container=""):
    servings = model_of({**files, "k8s/web.yaml": deployment(container)}).servings
    ports = [f"{'lo:' * bool(one.loopback)}{one.port or '?'}" for serving in servings for one in serving.listeners]
    return " ".join(ports + ["+"] * (not servings or servings[0].has_other_listeners))


CONF = "gunicorn.conf.py"
START = "#!/bin/sh\nset -e\nalembic upgrade head\n"


@pytest.mark.parametrize(
    ("command", "files", "container", "expected"),
    [
        ("uvicorn main:app", {}, "", "lo:8000"),
        ("python -m uvicorn main:app --host=:: --port=9000", {}, "", "9000"),
        ("uv run uvicorn main:app", {}, env(UVICORN_HOST="0.0.0.0", UVICORN_PORT=81), "81"),
        ("uvicorn main:app --host localhost", {}, env(UVICORN_HOST="0.0.0.0", PORT=81), "lo:8000"),
        (UVICORN + " --port ${PORT:-8080}", {}, "", "8080"),
        (UVICORN + " --port ${PORT:-8080}", {}, env(PORT=81), "81"),
        (UVICORN + " --port ${PORT:-8080}", {}, "envFrom: [{secretRef: {name: s}}]", "8080"),
        (UVICORN, {}, "args: [uvicorn, 'main:app', --port, '$(P)'], " + env(P=82), "lo:82"),
        ("uvicorn main:app $(cat /flags)", {}, "", "? ? +"),
        ("uvicorn main:app --uds /tmp/s", {}, "", "? ? +"),
        ("gunicorn main:app", {}, "", "lo:8000"),
        ("gunicorn main:app", {}, env(PORT=81), "81"),
        ("gunicorn -b:81 --bind 127.0.0.1:82 --bind 0.0.0.0 main:app", {}, "", "81 lo:82 8000"),
        ("gunicorn main:app", {CONF: "bind = ':83'"}, env(GUNICORN_CMD_ARGS="-w 2 --bind=0.0.0.0:82"), "82"),
        ("gunicorn main:app", {CONF: "bind = ['[::]:83']"}, env(PORT=81), "83"),
        ("gunicorn main:app", {CONF: "workers = 2"}, "", "lo:8000"),
        ("gunicorn main:app", {CONF: "import os\nbind = f\"0.0.0.0:{os.getenv('P', 84)}\""}, "", "84"),
        ("gunicorn -c g.py main:app", {"g.py": "import os\nbind = '%s:%s' % ('::1', 85)"}, "", "? +"),
        ("gunicorn -c /etc/g.py main:app", {}, "", "? +"),
        ("gunicorn main:app", {CONF: "bind = ':83'"}, f"volumeMounts: [{{name: c, mountPath: /app/{CONF}}}]", "? +"),
        ("gunicorn main:app", {CONF: "if local():\n    bind = 'localhost:83'"}, "", "? +"),
        ("cp /c gunicorn.conf.py && gunicorn main:app", {}, "", "? +"),
        ("hypercorn main:app", {}, "", "lo:8000"),
        ("daphne -b 0.0.0.0 -p 81 main:app", {}, "", "81"),
        ("granian --interface asgi main:app", {}, env(GRANIAN_PORT=81), "lo:81"),
        ("waitress-serve main:app", {}, "", "8080"),
        ("uwsgi --http :81 --module main:app", {}, "", "81"),
        ("uwsgi --ini u.ini", {"u.ini": "[uwsgi]\nhttp = 127.0.0.1:$(P)\n"}, env(P=81), "lo:81 +"),
        ("fastapi run main.py", {}, "", "8000"),
        ("fastapi dev main.py --port 81", {}, "", "lo:81"),
        ("flask --app main run", {}, "", "lo:5000"),
        ("flask --app main run -p 81", {".flaskenv": "FLASK_RUN_HOST=0.0.0.0"}, "", "81"),
        ("python manage.py runserver", django(), "", "lo:8000"),
        ("python manage.py runserver 81", django(), "", "lo:81"),
        ("python manage.py migrate && python manage.py runserver 0:81", django(), "", "81"),
        ("sh start.sh", {"start.sh": START + "exec " + UVICORN}, "", "8000"),
        ("sh start.sh", {"start.sh": START + "nginx\nexec uvicorn main:app"}, "", "lo:8000 +"),
        ("celery -A main worker", {}, "", ""),
        ("celery -A main flower", {}, "", "+"),
    ],
)
def test_servers(command, files, container, expected):
    assert listening(image(command, {"main.py": FASTAPI, **files}), container) == expected


SETTINGS = "import uvicorn\nfrom pydantic_settings import BaseSettings\nclass S(BaseSettings):\n    port: int = 81\n"
METRICS = "from prometheus_client import start_http_server\n"


@pytest.mark.parametrize(
    ("command", "code", "container", "expected"),
    [
        ("python main.py", FLASK + "if __name__ == '__main__':\n    app.run(debug=True)", "", "lo:5000"),
        ("python main.py", FLASK + "app.run('0.0.0.0', int(os.environ.get('PORT', 81)))", env(PORT=82), "82"),
        ("python main.py", FLASK + "app.run(**options())", "", "? +"),
        ("python main.py", FLASK + "if os.getenv('DEV'):\n    app.run()\nelse:\n    app.run('::', 81)", "", "81"),
        ("python main.py", FLASK + "if debug():\n    app.run()\nelse:\n    app.run('::', 81)", "", "lo:5000 81"),
        ("python main.py", FLASK + "p = 81\nif debug():\n    p = 82\napp.run('::', p)", "", "? +"),
        ("python main.py", FLASK + "p = 81\ndef f():\n    global p\n    p = 82\nf()\napp.run('::', p)", "", "? +"),
        ("python -m main", SETTINGS + "uvicorn.run('main:app', port=S().port)", "", "lo:81"),
        (
            "python main.py",
            SETTINGS + "def main():\n    uvicorn.run(0, host='::', port=S().port)\nmain()",
            env(PORT=82),
            "82",
        ),
        (
            "gunicorn -b :81 main:app",
            FLASK + "def main():\n    app.run(port=82)\nif __name__ == '__main__':\n    main()",
            "",
            "81",
        ),
        (UVICORN, FASTAPI + METRICS + "start_http_server(9090)", "", "8000 9090"),
        (
            UVICORN,
            METRICS + "import fastapi\ndef up(a):\n    start_http_server(91)\napp = fastapi.FastAPI(lifespan=up)",
            "",
            "8000 91",
        ),
        (UVICORN, FASTAPI + METRICS + "def later():\n    start_http_server(9090)", "", "8000 +"),
        ("python main.py", "import grpc\ns = grpc.server()\ns.add_insecure_port('localhost:' + '51')", "", "lo:51"),
        ("python main.py", METRICS + "import gradio\nstart_http_server(91)\ngradio.Blocks().launch()", "", "91 +"),
        ("python main.py", "import gradio\ngradio.Interface().launch()", "", "+"),
    ],
)
def test_python(command, code, container, expected):
    assert listening(image(command, {"main.py": code}), container) == expected


FASTIFY = "import Fastify from 'fastify';\nconst app = Fastify();\n"
NEST = "import { NestFactory } from '@nestjs/core';\nasync function go() { const app = await NestFactory.create(M);\n"
NORMALIZE = (
    "function n(v) { var p = parseInt(v, 10); if (isNaN(p)) { return v; } if (p >= 0) { return p; } return false; }\n"
)


@pytest.mark.parametrize(
    ("code", "container", "expected"),
    [
        (EXPRESS + "app.listen(process.env.PORT || 3000, () => {});", "", "3000"),
        (EXPRESS + "const { PORT = 3000 } = process.env;\napp.listen(Number(PORT));", env(PORT=81), "81"),
        (EXPRESS + "app.listen(3000, process.env.HOST ?? 'localhost');", "", "lo:3000"),
        (EXPRESS + "app.listen(3000, process.env.HOST ?? 'localhost');", env(HOST="0.0.0.0"), "3000"),
        (EXPRESS + "app.listen(3000, process.env.HOST);", "", "3000"),
        (EXPRESS + "app.listen(3000, process.env.HOSTNAME || 'localhost');", "", "3000"),
        (EXPRESS + "app.listen(3000, process.env.KUBERNETES_SERVICE_HOST ? '::' : 'localhost');", "", "3000"),
        (EXPRESS + "const c = { port: 81 };\nc[key()] = 82;\napp.listen(c.port);", "", "? +"),
        (EXPRESS + "const c = require('./config');\nconnect().then(() => app.listen(c.port));", "", "81"),
        (EXPRESS + "app.set('port', 81);\napp.listen(app.get('port'));", "", "81"),
        (EXPRESS + NORMALIZE + "require('http').createServer(app).listen(n(process.env.PORT || '81'));", "", "81"),
        (EXPRESS + "const p = 81;\napp.listen(p);\nexpress().listen(p + 1);", "", "81 ? +"),
        (EXPRESS + "let p = 81;\nfunction f() { p = 82; }\nf();\napp.listen(p);", "", "? +"),
        (
            EXPRESS + "const p = 1;\nfunction go({ p }) { app.listen(p); }\ngo({ p: +process.env.PORT || 81 });",
            "",
            "81",
        ),
        (EXPRESS + "function go(p = 81) { app.listen(p); }\ngo(process.env.PORT);", "", "81"),
        (EXPRESS + "process.env.PORT = '82';\napp.listen(process.env.PORT);", env(PORT=81), "? +"),
        (FASTIFY + "await app.listen({ port: 3000 });", "", "lo:3000"),
        (FASTIFY + "await app.listen({ port: 3000, host: '0.0.0.0' });", "", "3000"),
        (FASTIFY + "await app.listen({ port: 3000, ...more() });", "", "? +"),
        (NEST + "await app.listen(process.env.PORT ?? 3000); }\ngo();", "", "3000"),
        ("const Koa = require('koa');\nnew Koa().listen(81, '127.0.0.1');", "", "lo:81"),
    ],
)
def test_javascript(code, container, expected):
    files = {
        "s.js": code,
        "config.js": "module.exports = { port: 81 };",
        "package.json": '{"scripts": {"start": "node s.js"}}',
    }
    assert listening(image("npm start", files), container) == expected


GETENV = 'func get(k, d string) string {\nif v := os.Getenv(k); v != "" {\nreturn v\n}\nreturn d\n}'
STRUCT = "type S struct { srv *http.Server }\nfunc (s *S) Start() error {\nreturn s.srv.ListenAndServe()\n}"
OTHER_FILE = 'package main\nvar a = ":81"\nfunc of() string { return a }'
TAGS = 'type C struct {\nPort string `env:"PORT" envDefault:"81"`\n}'


@pytest.mark.parametrize(
    ("files", "container", "expected"),
    [
        (go('log.Fatal(http.ListenAndServe("localhost:81", nil))'), "", "lo:81"),
        (go('p := os.Getenv("PORT")\nif p == "" {\np = "81"\n}\nhttp.ListenAndServe(":"+p, nil)'), "", "81"),
        (go('http.ListenAndServe(fmt.Sprintf(":%s", get("PORT", "81")), nil)', GETENV), env(PORT=82), "82"),
        (go('a := flag.String("addr", ":81", "")\nhttp.ListenAndServe(*a, nil)'), "args: [/server, '-addr=:82']", "82"),
        (go('s := &S{srv: &http.Server{Addr: ":81"}}\ngo func() { errs <- s.Start() }()', STRUCT), "", "81"),
        (go('go http.ListenAndServe(":91", nil)\nnet.Listen("tcp", net.JoinHostPort("", "51"))'), "", "91 51"),
        (
            go('var c C\nenv.Parse(&c)\nhttp.ListenAndServe(":"+c.Port, nil)', TAGS, "github.com/caarlos0/env/v11"),
            "",
            "81",
        ),
        (
            go(
                'c := C{Port: "81"}\njson.Unmarshal(b, &c)\nhttp.ListenAndServe(":"+c.Port, nil)', TAGS, "encoding/json"
            ),
            "",
            "? +",
        ),
        (go('a := ":81"\nset(&a)\nhttp.ListenAndServe(a, nil)'), "", "? +"),
        (go('a = ":82"\nhttp.ListenAndServe(of(), nil)') | {"v.go": OTHER_FILE}, "", "? +"),
        (go('var p int\nflag.IntVar(&p, "port", 81, "")\nnet.Listen("tcp", fmt.Sprintf(":%d", p))'), "", "81"),
        (go("gin.Default().Run()", "", "github.com/gin-gonic/gin"), "", "8080"),
        (go("gin.Default().Run()", "", "github.com/gin-gonic/gin"), env(PORT=81), "81"),
        (go('e := echo.New()\ne.Logger.Fatal(e.Start(":81"))', "", "github.com/labstack/echo/v4"), "", "81"),
        (go('fiber.New().Listen("127.0.0.1:81")', "", "github.com/gofiber/fiber/v2"), "", "lo:81"),
    ],
)
def test_go(files, container, expected):
    assert listening(image("/server", files), container) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("", "80"),
        ("COPY site.conf /etc/nginx/conf.d/default.conf", "8080"),
        ("COPY site.conf /etc/nginx/conf.d/", "8080 80"),
        ("RUN rm /etc/nginx/conf.d/default.conf\nCOPY site.conf /etc/nginx/conf.d/", "8080"),
        ('COPY site.conf /etc/nginx/nginx.conf\nCMD ["nginx", "-g", "daemon off;"]', "8080"),
        ("RUN sed -i s/80/81/ /etc/nginx/conf.d/default.conf", "+"),
        ("COPY --from=other /site.conf /etc/nginx/conf.d/", "+"),
    ],
)
def test_nginx(lines, expected):
    assert listening({"Dockerfile": f"FROM nginx:1\n{lines}", "site.conf": "server {\n  listen 8080;\n}"}) == expected
