"""A real API server as the cluster of a repository, and the `gate` command run against it."""

import itertools
import json
import time
from contextlib import contextmanager
from typing import NamedTuple

import urllib3

from gate.cli.main import run
from tests.loopback import Asked, serving
from tests.objects import as_yaml, plain
from tests.support import write_files

ADMISSION, RBAC = "admissionregistration.k8s.io/v1", "rbac.authorization.k8s.io/v1"
_NUMBERS = itertools.count()


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def report(self):
        return json.loads(self.out)

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def rules(self):
        return [(finding["rule"], finding["severity"]) for finding in self.findings]

    def gaps(self, kind):
        return "\n".join(f"{gap['what']}: {gap['why']}" for gap in self.report[kind])


class Stage:
    """One test's repository, and a namespace of its own."""

    def __init__(self, server, folder, capsys):
        self.server, self.folder, self._capsys = server, folder, capsys
        self.config = json.loads(server.kubeconfig.read_text())
        self.namespace = f"shop-{next(_NUMBERS)}"
        self._installed = []
        cluster = self.config["clusters"][0]["cluster"]
        self._pool = urllib3.connection_from_url(
            cluster["server"], maxsize=16, ca_certs=cluster["certificate-authority"]
        )

    def prepare(self, **labels):
        """There is no controller to make the `default` account."""
        made = {
            "": plain("Namespace", self.namespace, metadata={"labels": labels}),
            f"/{self.namespace}/serviceaccounts": plain("ServiceAccount", "default"),
        }
        for path, one in made.items():
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
            assert self.forward(Asked("POST", f"/api/v1/namespaces{path}", headers, json.dumps(one)))[0] == 201

    def forward(self, asked):
        """To the API server itself."""
        reply = self._pool.urlopen(*asked[:2], asked.body, asked.headers, retries=False, decode_content=False)
        kept = [one for one in reply.headers.items() if one[0] in ("Content-Type", "Content-Encoding", "Warning")]
        return reply.status, kept, reply.data

    def kubectl(self, *words, **options):
        return self.server.kubectl("--namespace", self.namespace, *words, **options)

    def apply(self, *objects, flags=()):
        done = self.kubectl("apply", "--validate=false", *flags, "-f", "-", stdin=as_yaml(*objects))
        assert done.returncode == 0, done.stderr

    def install(self, *objects, until_refused=None):
        """For what holds across the cluster, and takes a moment to come into force."""
        self._installed += objects
        self.apply(*objects)
        deadline = time.monotonic() + 20
        while until_refused and not self.dry_run(until_refused).returncode:
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def clear(self):
        self._pool.close()
        if self._installed:
            self.kubectl("delete", "--wait=false", "-f", "-", stdin=as_yaml(*self._installed))

    def dry_run(self, *objects):
        return self.kubectl("apply", "--validate=false", "--dry-run=server", "-f", "-", stdin=as_yaml(*objects))

    def repository(self, *objects, files=None, spec=None, **environment):
        environments = {"production": {"namespace": self.namespace, "manifests": ["k8s"], **environment}}
        own = {"gate.yaml": as_yaml({"environments": environments, **(spec or {})}), "k8s/all.yaml": as_yaml(*objects)}
        write_files(self.folder, own | (files or {}))

    def line(self, finding):
        at = finding["locations"][0]
        return (self.folder / at["path"]).read_text().splitlines()[at["line"] - 1].strip()

    def gate(self, *words):
        self._capsys.readouterr()
        return Outcome(run(list(words)), *self._capsys.readouterr())

    def check(self, *words):
        done = self.gate("check", "--format", "json", *words)
        assert "bug in Infragate" not in done.out, done.out
        return done

    def live(self, *words):
        return self.check("--live", *words)

    def kubeconfig(self, user=None, cluster=None, contexts=("test",), name="kubeconfig"):
        """It takes the place of the one that KUBECONFIG names. The first context is the current one."""
        context = {"cluster": "test", "user": "admin"}
        config = self.config | {
            "clusters": [{"name": "test", "cluster": cluster or self.config["clusters"][0]["cluster"]}],
            "users": [{"name": "admin", "user": {"token": self.token} if user is None else user}],
            "contexts": [{"name": one, "context": context} for one in contexts],
            "current-context": contexts[0],
        }
        (path := self.folder.parent / name).write_text(json.dumps(config))
        return path

    @property
    def token(self):
        return self.config["users"][0]["user"]["token"]

    def become(self, *rules, name="deployer"):
        """A user who may do only this, in the test's namespace. A rule is `"verb,verb group/resource"`."""
        allowed = list(map(_role_rule, rules))
        self.apply(plain("Role", name, RBAC, rules=allowed), binding(name, {"kind": "User", "name": name}))
        return self.kubeconfig({"token": self.token, "as": name})

    def scoped(self):
        return {"matchLabels": {"kubernetes.io/metadata.name": self.namespace}}

    def policy(self, resource, expression, action="Deny", message="that is not allowed", **spec):
        constraints = {"resourceRules": [rule_for(resource)], "namespaceSelector": self.scoped()}
        spec |= {"matchConstraints": constraints, "validations": [{"expression": expression, "message": message}]}
        bound = {"policyName": self.namespace, "validationActions": [action]}
        return [
            plain("ValidatingAdmissionPolicy", self.namespace, ADMISSION, spec=spec),
            plain("ValidatingAdmissionPolicyBinding", self.namespace, ADMISSION, spec=bound),
        ]

    def hook(self, client, resource, kind="Validating", name="guard.example.com", **settings):
        hook = {"name": name, "clientConfig": client, "rules": [rule_for(resource)], "namespaceSelector": self.scoped()}
        hook |= {"sideEffects": "None", "admissionReviewVersions": ["v1"], **settings}
        return plain(f"{kind}WebhookConfiguration", self.namespace, ADMISSION, webhooks=[hook])


def rule_for(resource):
    return {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource]}


def _role_rule(text):
    verbs, target = text.split(" ")
    group, resources = target.split("/", 1) if "/" in target else ("", target)
    return {"verbs": verbs.split(","), "apiGroups": [group], "resources": resources.split(",")}


def binding(role, subject, name=None):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": role}
    return plain("RoleBinding", name or role, RBAC, roleRef=reference, subjects=[subject])


def definition(group, **fields):
    """A CRD for `Widget`, with these fields in its `spec`."""
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}}
    return plain(
        "CustomResourceDefinition", f"widgets.{group}", "apiextensions.k8s.io/v1", spec={**spec, "versions": [version]}
    )


@contextmanager
def watched(stage, intercept=lambda asked: None):
    """Puts a proxy before the API server, and gives the list of what it is asked. `intercept` may answer instead."""
    log = []

    def answer(asked):
        log.append(asked)
        return intercept(asked) or stage.forward(asked)

    with serving(answer) as url:
        stage.kubeconfig(cluster={"server": url})
        yield log
