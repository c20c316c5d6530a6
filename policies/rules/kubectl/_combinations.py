"""Which flags a command needs, and which it refuses together. `a|b` is either flag; `dry-run=server` is one value."""

_FILES = "filename|kustomize"
_ONE_SOURCE = ("from-env-file", "from-file|from-literal")

REQUIRED = {
    "apply": (_FILES,),
    "apply set-last-applied": (_FILES,),
    "auth reconcile": (_FILES,),
    "autoscale": ("max",),
    "create": (_FILES,),
    "create clusterrole": ("verb|aggregation-rule", "resource|non-resource-url|aggregation-rule"),
    "create clusterrolebinding": ("clusterrole",),
    "create cronjob": ("image", "schedule"),
    "create deployment": ("image",),
    "create ingress": ("rule|default-backend",),
    "create job": ("image|from",),
    "create poddisruptionbudget": ("selector", "min-available|max-unavailable"),
    "create role": ("verb", "resource"),
    "create rolebinding": ("role|clusterrole",),
    "create secret docker-registry": ("docker-username|from-file", "docker-password|from-file"),
    "create secret tls": ("cert", "key"),
    "create service clusterip": ("tcp|clusterip",),
    "create service externalname": ("external-name",),
    "create service loadbalancer": ("tcp",),
    "create service nodeport": ("tcp",),
    "debug": ("image|copy-to",),
    "diff": (_FILES,),
    "patch": ("patch|patch-file",),
    "replace": (_FILES,),
    "run": ("image",),
    "scale": ("replicas",),
    "set resources": ("limits|requests",),
    "set subject": ("user|group|serviceaccount",),
    "wait": ("for",),
}

# The first flag works only with the second.
NEEDS = {
    "apply": (
        ("force-conflicts", "server-side"),
        ("subresource", "server-side"),
        ("prune", "selector|all|applyset"),
        ("applyset", "prune"),
    ),
    "auth can-i": (("no-headers", "list"),),
    "config set-cluster": (("embed-certs", "certificate-authority"),),
    "create token": (
        ("bound-object-kind", "bound-object-name"),
        ("bound-object-name|bound-object-uid", "bound-object-kind"),
    ),
    "debug": (("tty", "stdin"), ("replace|same-node|set-image", "copy-to")),
    "diff": (("force-conflicts", "server-side"),),
    "get": (("output-watch-events", "watch|watch-only"),),
    "replace": (("grace-period|timeout", "force"),),
    "run": (("tty", "stdin"), ("rm", "stdin|attach"), ("expose", "port")),
    "set env": (("keys", "from"),),
}

# The command `*` is any that has both flags.
EXCLUSIVE = {
    "*": (("filename|recursive", "kustomize"), ("local", "dry-run=server"), ("list", "output")),
    "annotate": (("all", "selector|field-selector"),),
    "apply": (
        ("all", "selector"),
        ("server-side", "dry-run=client|force"),
        ("force", "dry-run=server|prune"),
        ("applyset", "all|selector|prune-allowlist"),
    ),
    "auth can-i": (("list", "quiet|all-namespaces|subresource"),),
    "autoscale": (("cpu-percent", "cpu"),),
    "config set-cluster": (("insecure-skip-tls-verify", "certificate-authority"),),
    "config set-credentials": (("token", "username|password"),),
    "create": (("raw", "edit|recursive|selector|output"),),
    "create clusterrole": (("aggregation-rule", "verb|resource|resource-name|non-resource-url"),),
    "create configmap": (_ONE_SOURCE,),
    "create job": (("image", "from"),),
    "create poddisruptionbudget": (("min-available", "max-unavailable"),),
    "create rolebinding": (("role", "clusterrole"),),
    "create secret generic": (_ONE_SOURCE,),
    "debug": (("target", "copy-to"),),
    "delete": (("all", "selector|field-selector"), ("now", "grace-period")),
    "get": (("raw", "watch|watch-only|selector|output"),),
    "label": (("all", "selector|field-selector"),),
    "logs": (("since", "since-time"), ("all-containers", "container")),
    "patch": (("patch", "patch-file"),),
    "replace": (("force", "dry-run"), ("raw", "recursive|output")),
    "run": (("dry-run", "attach|stdin"),),
    **dict.fromkeys(("set env", "set image", "set resources", "set subject", "taint"), (("all", "selector"),)),
}
