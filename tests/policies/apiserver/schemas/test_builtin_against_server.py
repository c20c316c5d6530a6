import json
import re
from random import Random

import pytest

from policies.apiserver.schemas import table
from policies.apiserver.schemas.feature_gates import gates
from tests.objects import plain
from tests.policies.apiserver.schemas.support import decoded, differences, documents, offer, refusals, sample, slip

OBJECTS = sample("builtin")


@pytest.mark.parametrize("value", OBJECTS, ids=lambda value: f"{value['kind']}-{value['metadata']['name']}")
def test_the_value_is_what_kubectl_gets_back(shared_server, client, value):
    before = json.dumps(value)
    done = shared_server.kubectl("apply", "--dry-run=server", "-o", "json", "-f", "-", stdin=before)
    assert done.returncode == 0, done.stderr
    stored = json.loads(done.stdout)
    del stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"]
    stored["metadata"]["annotations"] = stored["metadata"]["annotations"] or None
    result = decoded(value)
    assert (result.schema, list(result.misfits), differences(result.value, stored)) == ("builtin", [], [])
    assert json.dumps(value) == before


def test_it_refuses_what_the_server_cannot_decode_and_stores_the_rest_alike(client):
    random, outcomes = Random(1), []
    for _ in range(1200):
        value = slip(random.choice(OBJECTS[1:]), random)
        result, (stored, message) = decoded(value), offer(client, value)
        outcomes.append(bool(refusals(result)))
        assert outcomes[-1] == bool(re.search("cannot be handled as|strict decoding", message)), (value, message)
        assert not stored or differences(result.value, stored) == [], value
    assert 300 < sum(outcomes) < 900


def test_quantities_are_stored_as_the_server_spells_them(client):
    random = Random(2)
    numbers = ["0", "1", "+1", "01", "8", "1000", "1024", "1536", "0.5", ".5", "1.", "1.500", "0.0001", "123456.789"]
    suffixes = [
        "",
        "n",
        "u",
        "m",
        "k",
        "M",
        "G",
        "P",
        "Ki",
        "Mi",
        "Gi",
        "Ei",
        "e3",
        "E2",
        "e-1",
        "e-6",
        "K",
        "mb",
        " M",
    ]
    amounts = [number + suffix for number in numbers for suffix in suffixes]
    for amount in [*amounts, 1e3, 0.25, 10**6, "", " 1k ", "1k\n", "Mi", "1,5", *(random.random() for _ in range(20))]:
        value = plain("LimitRange", "a", spec={"limits": [{"type": "Pod", "max": {"cpu": amount}}]})
        result, (stored, _) = decoded(value), offer(client, value)
        assert (None if refusals(result) else result.value["spec"]) == (stored and stored["spec"]), amount


@pytest.mark.parametrize(
    ("body", "is_taken"),
    [
        ("data: {a: b, a: c}\ndata: {a: d}", True),
        ("data: {a: null}", True),
        ("stray: null", True),
        ("binaryData: {a: [1, 2]}", True),
        ("binaryData: {a: YQ}", False),
        ("data: {a: yes}", False),
        ("data: {a: 1.10}", False),
        ("data: {a: 2026-01-31}", True),
        ("status: {}", False),
        ("Data: {a: b}", False),
        ("immutable: 'true'", False),
    ],
)
def test_it_reads_yaml_as_kubectl_does(shared_server, body, is_taken):
    text = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\n{body}\n"
    done = shared_server.kubectl("apply", "--dry-run=server", "-f", "-", stdin=text)
    assert (done.returncode == 0, not refusals(decoded(*documents(text)))) == (is_taken, is_taken)


def served(client):
    groups = client.send("GET", "/apis")[1]["groups"]
    for api_version in ("v1", *(version["groupVersion"] for group in groups for version in group["versions"])):
        root = f"/apis/{api_version}" if "/" in api_version else "/api/v1"
        if "example.com" not in root:
            yield root, api_version, [one for one in client.send("GET", root)[1]["resources"] if "/" not in one["name"]]


def test_the_table_has_the_kinds_that_the_server_lists(client):
    listed = {(version, one["kind"]): one for _, version, resources in served(client) for one in resources}
    assert table.served_by_default(34) == listed.keys()
    for (api_version, kind), one in listed.items():
        assert table.versions_of(kind)[api_version][1:3] == (one["name"], one["namespaced"])


def test_the_table_has_the_fields_that_the_server_publishes(client):
    seen = set()

    def compare(name, schema, schemas):
        if name in seen or "." not in name:
            return
        seen.add(name)
        struct = table.struct(name)
        ours = {field for field in struct.fields if not table.lacking(struct.minors.get(field, (29, 37)), [34])}
        assert ours == schema.get("properties", {}).keys(), name
        for field, own in schema.get("properties", {}).items():
            if reference := re.search(r'"#/components/schemas/([\w.-]+)"', json.dumps(own)):
                compare(struct.fields[field].lstrip("[]{}"), schemas[reference[1]], schemas)

    for root, api_version, resources in served(client):
        schemas = client.send("GET", f"/openapi/v3{root}")[1]["components"]["schemas"]
        by_name = {".".join(name.split(".")[-3:]): schema for name, schema in schemas.items()}
        for one in resources:
            name = table.versions_of(one["kind"])[api_version].type
            compare(name, by_name[name], schemas)
    assert len(seen) > 450


def test_the_feature_gates_are_as_the_server_reports_them(shared_server):
    metrics = shared_server.kubectl("get", "--raw", "/metrics").stdout
    enabled = dict(re.findall(r'kubernetes_feature_enabled\{name="(\w+)".*\} (\d)', metrics))
    assert {gate.name: enabled[gate.name] == "1" for gate in gates().values()} == {
        gate.name: gate.off_until < 34 for gate in gates().values()
    }


def test_a_gated_field_is_dropped_as_the_server_drops_it(client):
    container = {"name": "a", "image": "a", "lifecycle": {"stopSignal": "nonsense"}}
    spec = {"hostnameOverride": "NOT A NAME", "containers": [container]}
    value = plain("PodTemplate", "a", template={"spec": spec})
    result = decoded(value)
    assert differences(result.value, offer(client, value)[0]) == []
    assert [(misfit.path[-1], misfit.is_warning) for misfit in result.misfits] == [
        ("hostnameOverride", True),
        ("stopSignal", True),
    ]
