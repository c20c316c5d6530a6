"""What is known of web frameworks, and of the libraries that are plugged into them."""

import re
from functools import cache
from typing import NamedTuple

from policies.patterns import lazy_pattern


class Framework(NamedTuple):
    makers: str  # a regular expression for the calls that make an application or a router
    adds_slash: bool = False  # `/a` reaches the route `/a/`
    drops_slash: bool = False  # `/a/` reaches the route `/a`
    any_case: bool = False
    has_subtrees: bool = False  # `/a/` also answers every path below it
    own_paths: tuple[str, ...] = ()


FASTAPI = Framework(
    r"fastapi\.(?:\w+\.)?(?:FastAPI|APIRouter)|starlette\.\w+\.(?:Starlette|Router)",
    adds_slash=True,
    drops_slash=True,
)
GO_MUX = Framework(r"net/http\.NewServeMux", adds_slash=True, has_subtrees=True, own_paths=("/debug/",))
FRAMEWORKS = (
    FASTAPI,
    GO_MUX,
    Framework(r"(?:flask|quart)\.(?:Flask|Quart|Blueprint)", adds_slash=True, own_paths=("/static/<path:name>",)),
    Framework(r"express(?:\.Router|\.express)?|.*/fiber/v\d\.New", adds_slash=True, drops_slash=True, any_case=True),
    Framework(r"fastify(?:\.[Ff]astify)?|.*/gin\.(?:Default|New)", adds_slash=True, drops_slash=True),
    Framework(r".*/(?:chi(?:/v\d)?\.New(?:Router|Mux)|gorilla/mux\.NewRouter|echo(?:/v\d)?\.New)", True, True),
)
# FastAPI's own pages: the argument that moves each, and where it is without one.
DOCUMENTATION = {"docs_url": "/docs", "redoc_url": "/redoc", "openapi_url": "/openapi.json"}

# Methods of a router, in lower case.
TAKE_GET = (
    "get",
    "all",
    "any",
    "route",
    "api_route",
    "add_api_route",
    "add_route",
    "add_url_rule",
    "handle",
    "handlefunc",
    "path",
)
TAKE_NO_GET = ("post", "put", "patch", "delete", "options", "head", "websocket")
GROUPS = ("group", "subrouter", "with", "register")
MOUNTS = ("include_router", "register_blueprint", "mount", "use", "add_middleware")
# These answer paths that no route names.
OPEN_METHODS = lazy_pattern(
    r"(?i)routes\.\w+|routes=|\w*_app=|static\w*|no_?route|\w*notfound\w*=?|pathprefix|pre|method\w*"
)

# Libraries that add no route to an application that they are handed or put into, and let each request through.
PASSIVE = lazy_pattern(
    r"(?:fastapi|starlette)\.middleware\.|werkzeug\.middleware\.proxy_fix|uvicorn\.|waitress\.|sentry|opentelemetry\."
    r"|flask_(?:cors|sqlalchemy|migrate|login|jwt_extended|limiter|mail|caching|bcrypt|wtf|marshmallow|compress|session)\."
    r"|express\.(?:json|urlencoded|text|raw)\b|https?\.(?:createServer|Server)|@sentry/|@fastify/(?:cors|helmet|sensible)"
    r"|(?:cors|helmet|morgan|compression|(?:body|cookie)-parser|pino-http|express-(?:session|rate-limit)|passport|hpp)\b"
    r"|net/http\.(?:ListenAndServe|Serve$|TimeoutHandler)|.*/(?:otelhttp|otelgin|cors|gorilla/handlers)\."
    r"|.*/(?:gin|middleware)\.(?:Logger|Recover|RequestID|RealIP|Timeout|CORS|Gzip|Compress)|.*/middleware/(?:logger|recover)\."
    r"|django\.(?!contrib\.(?:flatpages|redirects))|corsheaders\.|whitenoise\.|django_prometheus\."
)
# Libraries that add one route, unless they are told another path.
ADD_METRICS = lazy_pattern(r"prometheus_(?:fastapi_instrumentator|flask_exporter)\.|express-prom-bundle")


@cache
def framework_of(name: str) -> Framework | None:
    """For the name of something that a library has made, such as `express().use()`."""
    return next((one for one in FRAMEWORKS if re.match(rf"(?:{one.makers})\(\)", name)), None)


def pattern_of(path: str, framework: Framework) -> str:
    """Every framework's parameters and wildcards are read generously."""
    if path.endswith("/") and framework.has_subtrees:
        path += "*"
    path = path.removesuffix("{$}")
    fixed, *rest = re.split(
        r"/?(?:\*|<path:|\{\w*(?::path|\.\.\.)\}|\{[/*]|[:{]\w+[?(]|[^/]*[(\[+?])", path, maxsplit=1
    )
    pattern = "[^/]+".join(map(re.escape, re.split(r"<[^/]*>|\{[^/]*\}|:\w+", fixed)))
    if rest:
        pattern += ".*"
    elif fixed.endswith("/"):
        pattern += "?" * framework.adds_slash
    else:
        pattern += "/?" * framework.drops_slash
    return "(?i)" * framework.any_case + pattern
