"""Each application with the paths that it may answer, and those that it surely does not."""

import pytest

from tests.served import EXPRESS, FASTAPI, FLASK, UVICORN, deployment, django, go, image
from tests.support import model_of

ROUTER = 'from fastapi import APIRouter\nrouter = APIRouter(prefix="/ops")\n@router.get("/ready")\ndef ready(): ...\n'
BLUEPRINT = (
    'from flask import Blueprint\nbp = Blueprint("b", "b", url_prefix="/ops")\n@bp.get("/ready/")\ndef r(): ...\n'
)
FACTORY = (
    "import flask\ndef create_app():\n    app = flask.Flask('a')\n    from ops import bp\n    %s\n    return app\n"
)
OPS_JS = 'const r = require("express").Router();\nr.route("/ready").get(h);\nmodule.exports = r;'
EXPORTED = 'const app = require("express")();\napp.get("/up", h);\nmodule.exports = app;'
FASTIFY = """
const app = require("fastify")();
app.register(async (inner) => { inner.get("/a", h); }, { prefix: "/v1" });
app.route({ method: "GET", url: "/b", handler: h });
app.listen({ port: 80 });
"""
WRAPPER = (
    "func logged(next http.Handler) http.Handler {\nreturn http.HandlerFunc(func(w W, r R) { next.ServeHTTP(w, r) })\n}"
)


def fastapi(more, **files):
    return image(UVICORN, {"main.py": FASTAPI + "import ops, os\n" + more, "ops.py": ROUTER, **files})


def flask(line):
    return image("gunicorn -b :80 main:create_app()", {"main.py": FACTORY % line, "ops.py": BLUEPRINT})


def express(more):
    return image("node s.js", {"s.js": EXPRESS + more + "\napp.listen(80);", "ops.js": OPS_JS})


def nest(lines):
    head = "import { NestFactory } from '@nestjs/core';\nconst app = await NestFactory.create(M);\n"
    return image("node s.js", {"s.js": f"{head}{lines}\nawait app.listen(80);"})


def served(body, rest="", imports=""):
    return image("/server", go(body + '\nhttp.ListenAndServe(":80", r)', rest, imports))


def site(urls, settings="", **files):
    return image("gunicorn -b :80 shop.wsgi", django(urls, settings) | files)


@pytest.mark.parametrize(
    ("files", "answered", "lost"),
    [
        (fastapi(""), "/healthz /healthz/ /docs /openapi.json", "/ /health /ops/ready"),
        (fastapi("app.include_router(ops.router, prefix='/v1')"), "/v1/ops/ready", "/ops/ready /ready"),
        (
            fastapi("for r in [ops.router]:\n    app.include_router(r, prefix=os.getenv('P', '/a'))"),
            "/a/ops/ready",
            "/ready",
        ),
        (fastapi("app.include_router(found())"), "/any", ""),
        (fastapi("sub = FastAPI()\nsub.include_router(ops.router)\napp.mount('/in', sub)"), "/in/ops/ready", "/in/x"),
        (fastapi("app.mount('/static', files())"), "/static/x", "/x"),
        (fastapi("@app.get('/{rest:path}')\ndef rest(): ..."), "/any/thing", ""),
        (fastapi("@app.get('/{code}')\ndef short(): ..."), "/any", "/any/thing"),
        (fastapi("@app.post('/ready')\ndef ready(): ..."), "/healthz", "/ready"),
        (fastapi("app.frontend('/ui', directory='dist')"), "/ui /ui/x", "/x"),
        (fastapi("app.add_api_route('/ready', h)"), "/ready", "/live"),
        (fastapi("import plugin\nplugin.install(app)"), "/any", ""),
        (fastapi("from fastapi.middleware.cors import CORSMiddleware as C\napp.add_middleware(C)"), "", "/live"),
        (fastapi("import plugin\napp.add_middleware(plugin.Health)"), "/any", ""),
        (fastapi("@app.middleware('http')\ndef m(r, n):\n    return r.url.path == '/live' or n(r)"), "/live", "/ready"),
        (fastapi("from prometheus_fastapi_instrumentator import I\nI().instrument(app).expose(app)"), "/metrics", "/x"),
        (
            image(UVICORN, {"main.py": FASTAPI.replace("I()", "I(docs_url=None, root_path='/r')")}),
            "/r/healthz /healthz",
            "/docs",
        ),
        (flask("app.register_blueprint(bp)"), "/ops/ready /ops/ready/", "/ready"),
        (flask("app.register_blueprint(bp, url_prefix='/v1')"), "/v1/ready", "/ops/ready /v1/ops/ready"),
        (flask("import flask_cors; flask_cors.CORS(app)"), "/static/x", "/ops/ready"),
        (flask("import flask_restful; flask_restful.Api(app)"), "/any", ""),
        (image("flask run -h ::", {"app.py": FLASK}), "/healthz", "/healthz/ /"),
        (
            image(
                "flask run -h ::",
                {"app.py": FLASK + "import more", "more.py": "from app import app\n@app.get('/a')\ndef a(): ..."},
            ),
            "/a",
            "/b",
        ),
        (express("app.use(express.json());\napp.use('/ops', require('./ops'));"), "/ops/ready /HEALTHZ/", "/ready /"),
        (express("app.use((q, r) => r.status(404).end());\napp.use((e, q, r, n) => r.end());"), "/healthz", "/ready"),
        (express("app.use((q, r) => r.sendFile('index.html'));"), "/any", ""),
        (express("app.use(express.static('public'));") | {"public/up": ""}, "/ /a.txt /up", "/health"),
        (nest("app.setGlobalPrefix('api');"), "/api/health", "/health"),
        (nest("app.setGlobalPrefix('api', { exclude: ['health'] });"), "/health", ""),
        (nest("app.setGlobalPrefix('api'); app.getHttpAdapter().get(path, h);"), "/health", ""),
        (nest(""), "/any", ""),
        (image("node s.js", {"s.js": FASTIFY}), "/v1/a /b", "/a"),
        (express("app.get('*', h);"), "/any/thing /", ""),
        (express("app.get(['/a', '/b/:id'], h).post('/c', h);"), "/a /b/1", "/b /c"),
        (express("require('@godaddy/terminus').createTerminus(s, { healthChecks: { '/up': h } });"), "/up", ""),
        (served('r := http.NewServeMux()\nr.HandleFunc("GET /a", h)\nr.Handle("/b/", h)'), "/a /b /b/c", "/ /a/ /c"),
        (served('r := http.NewServeMux()\nr.HandleFunc("/", h)'), "/any /", ""),
        (served('m := http.NewServeMux()\nm.HandleFunc("/{$}", h)\nr := logged(m)', WRAPPER), "/", "/any"),
        (image("/server", go('http.HandleFunc("/a", h)\nhttp.ListenAndServe(":80", nil)')), "/a /debug/pprof", "/b"),
        (
            served('r := gin.Default()\nv := r.Group("/v1")\n{\nv.GET("/a", h)\n}', "", "github.com/gin-gonic/gin"),
            "/v1/a",
            "/a",
        ),
        (
            served(
                'r := chi.NewRouter()\nr.Route("/v1", func(r chi.Router) { r.Get("/a", h) })',
                "",
                "github.com/go-chi/chi/v5",
            ),
            "/v1/a",
            "/a",
        ),
        (
            served(
                'r := chi.NewRouter()\nr.Use(middleware.Heartbeat("/up"))',
                "",
                "github.com/go-chi/chi/v5 github.com/go-chi/chi/v5/middleware",
            ),
            "/up",
            "",
        ),
        (
            site('path("a/", view), path("b", view), path("admin/", admin.site.urls)'),
            "/a /a/ /b /admin/login/",
            "/b/ /",
        ),
        (site('path("a/", view)', "APPEND_SLASH = False"), "/a/", "/a"),
        (
            site(
                'path("v1/", include("ops"))',
                **{"ops.py": 'from django.urls import path\nurlpatterns = []\nurlpatterns += [path("a", v)]'},
            ),
            "/v1/a",
            "/a",
        ),
        (site('path("ht/", include("health_check.urls")), re_path(r"^up/?$", view)'), "/ht/ /up /up/", "/health"),
        (site('re_path(r"^(?!api).*", view)'), "/any", ""),
        (image("node s.js", {"s.js": 'require("./app").listen(80);', "app.js": EXPORTED}), "/up", "/down"),
        (site("", 'MIDDLEWARE.insert(0, "probes.Middleware")'), "/any", ""),
        (site("", 'MIDDLEWARE.insert(0, "own.M")', **{"own.py": 'PATHS = ["/up"]'}), "/up", "/down"),
    ],
)
def test_routes(files, answered, lost):
    (serving,) = model_of({**files, "k8s/web.yaml": deployment()}).servings
    application = serving.listeners[0].application

    def may_answer(path):
        is_routed = any(route.takes_get and route.matches(path) for route in application.routes)
        return is_routed or application.has_other_routes or application.mentions(path)

    assert [path for path in f"{answered} {lost}".split() if may_answer(path)] == answered.split()
