"""The forms that kubectl's flags take beyond their types. Patterns are compiled when first used."""

from typing import NamedTuple

from policies.model.kubectl.invocation import FALSE, TRUE


class Form(NamedTuple):
    pattern: str
    described: str


def _one_of(*choices: str, any_case: bool = False, or_bool: bool = False) -> Form:
    pattern = "|".join((*choices, *((*TRUE, *FALSE) if or_bool else ())))
    described = ", ".join(f"`{choice}`" for choice in choices[:-1]) + f" or `{choices[-1]}`"
    return Form(f"(?i:{pattern})" if any_case else pattern, described)


_DURATION = r"[-+]?(?:0|(?:(?:\d+\.?\d*|\.\d+)(?:ns|us|µs|μs|ms|s|m|h))+)"
BY_TYPE = {
    "bool": _one_of("true", "false", or_bool=True),
    "int": Form(r"[-+]?(?:0[0-7_]*|[1-9][\d_]*|0[xX][\da-fA-F_]+|0[bB][01_]+|0[oO][0-7_]+)", "a whole number"),
    "duration": Form(_DURATION, "a duration with a unit of `s`, `m` or `h`, such as `90s` or `1h30m`"),
    "pairs": Form(r"(?s).*=.*", "`KEY=VALUE`"),
}

LABEL_VALUE = r"(?:[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?"
_KEY = r"[A-Za-z0-9][-\w./]*"
_REQUIREMENT = rf"\s*(?:!\s*{_KEY}|{_KEY}(?:\s*(?:==?|!=|<|>)\s*{LABEL_VALUE}|\s+(?:in|notin)\s*\([-\w.,\s]*\))?)\s*"
_QUANTITY = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[KMGTPE]i|[numkMGTPE]|[eE][-+]?\d+)?"
_AMOUNTS = Form(rf"[^=,]+={_QUANTITY}(?:,[^=,]+={_QUANTITY})*", "amounts such as `cpu=200m,memory=512Mi`")
_COUNT = Form(r"\+?\d\w*|-0", "a number that is not negative")
_PAIR = Form(r"(?s)[^=]+=.*", "`KEY=VALUE`")
_LABELS = Form(r"[^=,]+=[^=,]*(?:,[^=,]+=[^=,]*)*", "labels such as `app=web,tier=front`")
_SHARE = Form(r"\d+%?", "a number or a percentage")
_PULL_POLICY = _one_of("Always", "IfNotPresent", "Never")
_IMAGE = Form(r"(?:[\w.:\[\]-]+/)?[a-z0-9][a-z0-9._/-]*(?::\w[\w.-]*)?(?:@\S+)?", "an image, such as `nginx:1.27`")
_SERVICE_ACCOUNT = Form(r"[^:]+:[^:]+", "`NAMESPACE:NAME`")
_TOP_ORDER = _one_of("cpu", "memory")
_PORT = r"[1-9]\d{0,4}"
_UTILIZATION = Form(rf"\+?\d+%|{_QUANTITY}", "a percentage such as `70%`, or an amount such as `500m` or `200Mi`")
# kubectl splits it at each single `=`.
_WAIT_PATH = r"jsonpath=(?:\{(?:==|[^{}=])+\}|(?:==|[^{}=])+)(?:=(?:==|[^=])+)?"

# By command and flag. The command `*` is any that has the flag, and a command stands for its subcommands too.
_BY_FLAG = {
    ("*", "dry-run"): _one_of("none", "client", "server", or_bool=True),
    ("*", "validate"): _one_of("strict", "warn", "ignore", or_bool=True),
    ("*", "request-timeout"): Form(rf"[-+]?\d+|{_DURATION}", "seconds, or a duration such as `30s`"),
    ("*", "selector"): Form(rf"{_REQUIREMENT}(?:,{_REQUIREMENT})*|\s*", "a selector such as `app=web,tier!=db`"),
    ("*", "field-selector"): Form(
        r"(?:(?:[^,=]*=(?:\\.|[^,\\])*)?(?:,|$))+", "a selector such as `status.phase=Running`"
    ),
    ("*", "profile"): _one_of("none", "cpu", "heap", "goroutine", "threadcreate", "block", "mutex", "allocs", "trace"),
    ("*", "from-literal"): Form(r"(?s)[-\w.]+=.*", "`KEY=VALUE`, with letters, digits and `-_.` as key"),
    ("*", "image-pull-policy"): _PULL_POLICY,
    ("*", "pod-running-timeout"): Form(r"[^-]*[1-9].*", "a duration above zero"),
    ("*", "revision"): _COUNT,
    ("*", "serviceaccount"): _SERVICE_ACCOUNT,
    ("api-resources", "sort-by"): _one_of("name", "kind"),
    ("apply", "cascade"): _one_of("background", "foreground", "orphan", or_bool=True),
    ("apply", "prune-allowlist"): Form(r"[^/]*/[^/]+/[^/]+", "`GROUP/VERSION/KIND`, such as `core/v1/ConfigMap`"),
    ("apply view-last-applied", "output"): _one_of("yaml", "json", any_case=True),
    ("autoscale", "max"): Form(r"\+?0*[1-9]\w*", "a number above zero"),
    ("autoscale", "cpu"): _UTILIZATION,
    ("autoscale", "memory"): _UTILIZATION,
    ("create cronjob", "restart"): _one_of("OnFailure", "Never"),
    ("create cronjob", "schedule"): Form(r"@.+|(?:\w*TZ=\S+\s+)?\s*\S+(?:\s+\S+){4}\s*", "five fields, in quotes"),
    ("create ingress", "rule"): Form(r"(?s).*/.*=[\w-]+:[\w-]+.*", "`HOST/PATH=SERVICE:PORT`"),
    ("create ingress", "annotation"): _PAIR,
    ("create ingress", "default-backend"): Form(r"[^:]*:[^:]*", "`SERVICE:PORT`"),
    ("create job", "from"): Form(r"(?i:cj|cronjobs?)(?:\.[\w.]*)?/[^/]+", "`cronjob/NAME`"),
    ("create poddisruptionbudget", "min-available"): _SHARE,
    ("create poddisruptionbudget", "max-unavailable"): _SHARE,
    ("create priorityclass", "preemption-policy"): _one_of("PreemptLowerPriority", "Never"),
    ("create quota", "hard"): _AMOUNTS,
    ("create service", "tcp"): Form(rf"{_PORT}(?::[\w-]+)?(?:,{_PORT}(?::[\w-]+)?)*", "`PORT:TARGET_PORT`"),
    ("create token", "bound-object-kind"): _one_of("Pod", "Secret", "Node"),
    ("debug", "profile"): _one_of("legacy", "general", "baseline", "restricted", "netadmin", "sysadmin"),
    ("debug", "image"): _IMAGE,
    ("delete", "cascade"): _one_of("background", "foreground", "orphan", or_bool=True),
    ("delete", "output"): Form("name", "`name`"),
    ("events", "for"): Form(r"[^/]+/[^/]+", "`TYPE/NAME`"),
    ("events", "types"): Form(r"(?i:(?:normal|warning)(?:,(?:normal|warning))*)", "`Normal` or `Warning`"),
    ("explain", "output"): _one_of("plaintext", "plaintext-openapiv2"),
    ("expose", "type"): _one_of("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
    ("expose", "protocol"): _one_of("TCP", "UDP", "SCTP"),
    ("expose", "session-affinity"): _one_of("None", "ClientIP"),
    ("expose", "port"): Form(r"\d+(?:,\d+)*", "a port number"),
    ("expose", "labels"): _LABELS,
    ("kustomize", "load-restrictor"): _one_of("LoadRestrictionsRootOnly", "LoadRestrictionsNone"),
    ("logs", "tail"): Form(r"\+?\d\w*|-[01]", "a number of lines, or `-1` for all"),
    ("logs", "limit-bytes"): _COUNT,
    ("logs", "since-time"): Form(r"\d{4}-\d\d-\d\dT\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:\d\d)", "an RFC 3339 time"),
    ("patch", "type"): _one_of("strategic", "merge", "json", any_case=True),
    ("replace", "cascade"): _one_of("background", "foreground", "orphan", or_bool=True),
    ("run", "env"): _PAIR,
    ("run", "image"): _IMAGE,
    ("run", "labels"): _LABELS,
    ("run", "port"): Form(r"\d+", "a port number"),
    ("run", "restart"): _one_of("Always", "OnFailure", "Never"),
    ("scale", "replicas"): _COUNT,
    ("set env", "from"): Form(r"[^/]+/[^/]+", "`configmap/NAME` or `secret/NAME`"),
    ("set resources", "limits"): _AMOUNTS,
    ("set resources", "requests"): _AMOUNTS,
    ("top", "sort-by"): _TOP_ORDER,
    ("version", "output"): _one_of("yaml", "json"),
    ("wait", "for"): Form(
        rf"(?si:delete|create|condition=.+|{_WAIT_PATH})",
        "`condition=NAME`, `jsonpath={.PATH}=VALUE`, `create` or `delete`",
    ),
}


def form_of(command: str, flag: str) -> Form | None:
    owners = (command, command.rpartition(" ")[0], "*")
    return next((_BY_FLAG[owner, flag] for owner in owners if (owner, flag) in _BY_FLAG), None)
