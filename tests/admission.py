"""Admission policies for tests, and a real API server's verdict under them."""

import http.client
import json
import ssl
import time

from tests.objects import as_yaml, plain
from tests.servers import wait_for
from tests.support import checked

GROUP = "admissionregistration.k8s.io"


def rule(resource, group="", operations=("CREATE", "UPDATE"), **more):
    return {"apiGroups": [group], "apiVersions": ["*"], "operations": list(operations), "resources": [resource], **more}


def policy(name, rules, *validations, constraints=None, **spec):
    """A validation may be just its expression."""
    spec["matchConstraints"] = {"resourceRules": rules, **(constraints or {})}
    spec["validations"] = [{"expression": one} if isinstance(one, str) else one for one in validations]
    return plain("ValidatingAdmissionPolicy", name, f"{GROUP}/v1", spec=spec)


def binding(name, actions=("Deny",), **spec):
    spec = {"policyName": name, "validationActions": list(actions), **spec}
    return plain("ValidatingAdmissionPolicyBinding", name, f"{GROUP}/v1", spec=spec)


def repository(held, *deployed, namespace="default"):
    """`held` is what the cluster holds."""
    environment = {"manifests": ["k8s"], **({"namespace": namespace} if namespace else {})}
    spec = {"environments": {"test": environment}, "policy": {"admission": ["policy"]}}
    return {"gate.yaml": as_yaml(spec), "policy/all.yaml": as_yaml(*held), "k8s/all.yaml": as_yaml(*deployed)}


def under(rules, *validations, bound=None, **spec):
    return [policy("house", rules, *validations, **spec), binding("house", **(bound or {}))]


def report(held, *deployed, **environment):
    return checked(repository(held, *deployed, **environment), select=["policy/admission-policy"])


def verdict(files, rule="policy/admission-policy"):
    """The gate's, in the words of `Client.dry_run`, or else `unverified` or `skipped`."""
    report = checked(files, select=[rule])
    severities = {found.severity for found in report.findings}
    skipped = [gap for gap in report.skipped if "matches nothing" not in gap.why]  # advice, and no doubt
    doubts = [name for name, gaps in (("unverified", report.unverified), ("skipped", skipped)) if gaps]
    return "deny" if "error" in severities else doubts[0] if doubts else "warn" if severities else "pass"


class Client:
    """One connection to a test's server, since kubectl takes too long for hundreds of requests."""

    def __init__(self, server):
        config = json.loads(server.kubeconfig.read_text())
        cluster, token = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
        context = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self._connection = http.client.HTTPSConnection(
            cluster["server"].removeprefix("https://"), context=context, timeout=60
        )
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._resources = {}

    def send(self, method, path, body=None):
        """The status, the body and the warnings."""
        self._connection.request(method, path, body and json.dumps(body), self._headers)
        reply = self._connection.getresponse()
        text = reply.read()
        return reply.status, json.loads(text) if text.startswith(b"{") else {}, reply.headers.get_all("Warning") or []

    def create(self, *objects):
        for one in objects:
            status, reply, _ = self.send("POST", self.collection(one), one)
            assert status in (201, 409), reply

    def delete(self, *objects):
        for one in objects:
            self.send("DELETE", f"{self.collection(one)}/{one['metadata']['name']}")

    def dry_run(self, one):
        """`pass`, `warn` or `deny`, and the server's words."""
        status, reply, warnings = self.send("POST", f"{self.collection(one)}?dryRun=All", one)
        warnings = [text for text in warnings if "ValidatingAdmissionPolicy" in text]
        return ("warn" if warnings else "pass", " ".join(warnings)) if status == 201 else ("deny", reply["message"])

    def install(self, *objects):
        """Returns once the policies are in force: the server loads them all at once, each second."""
        name = f"marker-{time.monotonic_ns()}"
        marker = [policy(name, [rule("configmaps", resourceNames=[name])], "false"), binding(name)]
        self.create(*objects, *marker)
        wait_for(lambda: name in self.dry_run(plain("ConfigMap", name))[1])

    def collection(self, one):
        root = f"/api{'s' * ('/' in one['apiVersion'])}/{one['apiVersion']}"

        def listed():
            served = self.send("GET", root)[1].get("resources", ())
            return next((entry for entry in served if entry["kind"] == one["kind"] and "/" not in entry["name"]), None)

        if (root, one["kind"]) not in self._resources:
            self._resources[root, one["kind"]] = wait_for(listed)
        entry = self._resources[root, one["kind"]]
        within = f"/namespaces/{one['metadata'].get('namespace', 'default')}" if entry["namespaced"] else ""
        return f"{root}{within}/{entry['name']}"
