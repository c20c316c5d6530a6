"""Asks a real kube-apiserver what no schema says: which zero values it keeps, and which defaults it fills in.

The audit log shows a request's object once it is decoded and defaulted, and before it is validated. So a probe holds
nothing but the way to one type, and need not be valid.
"""

import json
import re
import ssl
from collections import deque
from collections.abc import Iterator
from http.client import HTTPSConnection
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

Entry = dict[str, Any]
Steps = tuple[tuple[str, str], ...]  # each field on the way, with its type

ZEROS = {"string": "", "bytes": "", "bool": False, "int32": 0, "int64": 0, "number": 0}
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Request", "users": ["admin"], "verbs": ["create"], "omitStages": ["RequestReceived"]}],
}
# A Pod gets defaults that a template does not, and autoscaling/v1 turns its fields into annotations and back.
FIRST_CHOICE = ("PodTemplate",)
LAST_CHOICE = ("Pod", "ReplicationController")


class Served(NamedTuple):
    url: str
    deprecated_in: int  # 0 if it is not


class Survey(NamedTuple):
    minor: int
    served: dict[tuple[str, str], Served]  # by apiVersion and kind
    empty: dict[str, Entry]  # by type, what became of `{}`
    zeroed: dict[str, Entry]  # by type, what became of a zero in every field


def element(type_name: str) -> str:
    return type_name.lstrip("[]{}")


def zero_of(type_name: str) -> Any:
    return [] if type_name.startswith("[]") else {} if type_name.startswith("{}") else ZEROS.get(type_name)


class Client:
    def __init__(self, kubeconfig: Path) -> None:
        config = json.loads(kubeconfig.read_text())
        cluster = config["clusters"][0]["cluster"]
        context = ssl.create_default_context(cafile=cluster["certificate-authority"])
        self._connection = HTTPSConnection(cluster["server"].removeprefix("https://"), context=context, timeout=60)
        self._headers = {"Authorization": f"Bearer {config['users'][0]['user']['token']}"}

    def get(self, url: str) -> tuple[Entry, str]:
        """The answer and its warning."""
        self._connection.request("GET", url, headers=self._headers)
        response = self._connection.getresponse()
        return json.load(response), response.getheader("Warning", "")

    def offer(self, url: str, value: Entry, audit_id: str) -> None:
        headers = {**self._headers, "Content-Type": "application/json", "Audit-ID": audit_id}
        self._connection.request("POST", f"{url}?dryRun=All", json.dumps(value), headers)
        self._connection.getresponse().read()


def survey(binary: str, kinds: dict[str, Entry], types: dict[str, Entry]) -> Survey:
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "audit.json").write_text(json.dumps(AUDIT_POLICY))
        flags = {"audit-policy-file": "audit.json", "audit-log-path": "audit.log"}
        with import_module("tests.servers").api_server(folder, binary, flags=flags) as server:
            client = Client(server.kubeconfig)
            minor = int(client.get("/version")[0]["gitVersion"].split(".")[1])
            served = dict(_discover(client))
            ways = _ways(served, kinds, types)
            for type_name, (api_version, kind, steps) in ways.items():
                zeros = {field: zero_of(its_type) for field, its_type in types[type_name]["fields"].items()}
                for probe, value in (("empty", {}), ("zeroed", zeros)):
                    whole = {**_wrapped(value, steps), "apiVersion": api_version, "kind": kind}
                    client.offer(served[api_version, kind].url, whole, f"{probe}/{type_name}")
            client.get("/version")  # by now the last probe is in the log
        seen: dict[str, dict[str, Entry]] = {"empty": {}, "zeroed": {}}
        for event in map(json.loads, (folder / "audit.log").read_text().splitlines()):
            probe, _, type_name = event["auditID"].partition("/")
            if (found := _unwrapped(event.get("requestObject"), ways[type_name][2])) is not None:
                seen[probe][type_name] = found
    return Survey(minor, served, seen["empty"], seen["zeroed"])


def _discover(client: Client) -> Iterator[tuple[tuple[str, str], Served]]:
    groups = client.get("/apis")[0]["groups"]
    for api_version in ("v1", *(version["groupVersion"] for group in groups for version in group["versions"])):
        root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
        for resource in client.get(root)[0]["resources"]:
            if "/" not in resource["name"]:
                url = f"{root}{'/namespaces/default' * resource['namespaced']}/{resource['name']}"
                deprecated = re.search(r"is deprecated in v1\.(\d+)", client.get(f"{url}?limit=1")[1])
                yield (api_version, resource["kind"]), Served(url, int(deprecated[1]) if deprecated else 0)


def _ways(
    served: dict[tuple[str, str], Served], kinds: dict[str, Entry], types: dict[str, Entry]
) -> dict[str, tuple[str, str, Steps]]:
    """For each type, a served kind that holds it, and the shortest way there."""
    ways: dict[str, tuple[str, str, Steps]] = {}
    for api_version, kind in sorted(served, key=lambda pair: (pair[1] in LAST_CHOICE) - (pair[1] in FIRST_CHOICE)):
        queue: deque[tuple[str, Steps]] = deque([(kinds[kind][api_version]["type"], ())])
        while queue:
            type_name, steps = queue.popleft()
            if type_name in types and type_name not in ways:
                ways[type_name] = (api_version, kind, steps)
                queue += ((element(step[1]), (*steps, step)) for step in types[type_name]["fields"].items())
    return ways


def _wrapped(value: Any, steps: Steps) -> Any:
    for field, type_name in reversed(steps):
        value = {field: [value] if type_name[0] == "[" else {"key": value} if type_name[0] == "{" else value}
    return value


def _unwrapped(value: Any, steps: Steps) -> Any:
    for field, type_name in steps:
        value = value and value.get(field)
        if value and type_name[0] in "[{":
            value = value[0 if type_name[0] == "[" else "key"]
    return value if isinstance(value, dict) else None
