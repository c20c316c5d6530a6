"""The gate's verdicts beside a real API server's."""

from functools import cache
from itertools import product
from random import Random

import pytest

from benchmarks.admission.judges import SchemaValidator, gate_errors
from benchmarks.admission.oracle import Oracle
from benchmarks.admission.variants import Mutator, copied, own_seeds
from tests.servers import api_server


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("validation")) as server:
        yield Oracle(server.kubeconfig)


@cache
def seed(kind, name):
    return next(one for one in own_seeds() if (one["kind"], one["metadata"].get("name")) == (kind, name))


def changed(manifest, path, value):
    """None removes the field."""
    holder = made = copied(manifest)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        holder = holder[step] if isinstance(holder, list) else holder.setdefault(step, {})
    if value is None:
        del holder[last]
    else:
        holder[last] = value
    return made


def outcomes(oracle, manifests):
    """By index, what the server refuses and what it accepts."""
    verdicts = [oracle.verdict(manifest).outcome for manifest in manifests]
    return [{index for index, own in enumerate(verdicts) if own == outcome} for outcome in ("refused", "accepted")]


def assert_agrees(oracle, manifests):
    refused, accepted = outcomes(oracle, manifests)
    assert refused and accepted
    assert [manifests[index] for index in refused ^ gate_errors(manifests, oracle.version).keys()] == []


def test_the_seeds_are_valid(oracle):
    seeds = own_seeds()
    assert {oracle.verdict(one).outcome for one in seeds} == {"accepted"}
    assert gate_errors(seeds, oracle.version, "syntax,admission,wiring/pod-refused") == {}


def test_one_mistake_variants(oracle):
    variants = Mutator(own_seeds(), oracle, seed=20).variants(3000)
    manifests = [variant.manifest for variant in variants]
    refused, accepted = outcomes(oracle, manifests)
    errors, validator = gate_errors(manifests, oracle.version), SchemaValidator(oracle)
    assert len(refused) > 1800 and len(accepted) > 700
    assert [(variants[index].mistake, errors[index]) for index in accepted & errors.keys()] == []
    assert len(refused & errors.keys()) >= 0.99 * len(refused), [variants[i].mistake for i in refused - errors.keys()]
    assert sum(validator.refuses(manifests[index]) for index in refused) < 0.8 * len(refused)


def test_schedules(oracle):
    random = Random(1)
    parts = "* * * * * * ? 0 1 6 7 12 23 24 31 59 60 1-5 5-1 */2 */0 1/3 1-5/2 1,2 1, , MON jan mon-fri L 1#2 +1 -1 *-3"
    schedules = [" ".join(random.choices(parts.split(), k=random.choice([5] * 8 + [4, 6]))) for _ in range(200)]
    schedules += [
        " ".join(["*"] * place + [part] + ["*"] * (4 - place)) for part in parts.split() for place in range(5)
    ]
    schedules += ["@every 1h30m", "@every 5", "@every 1d", "@reboot", "@Daily", "TZ=UTC * * * * *", " * * * * * "]
    assert_agrees(oracle, [changed(seed("CronJob", "backup"), "spec.schedule", text) for text in schedules])


def test_time_zones(oracle):
    zones = ["UTC", "Etc/GMT+5", "America/Argentina/Salta", "utc", "Local", "PST", "Europe/Pariss", "+02:00", ""]
    assert_agrees(oracle, [changed(seed("CronJob", "backup"), "spec.timeZone", zone) for zone in zones])


def test_networks(oracle):
    networks = ["10.0.0.0/8", "10.0.0.1/8", "010.0.0.0/8", "10.0.0.0", "10.0.0.0/33", "10.0/8", "10.0.0.0/255.0.0.0"]
    networks += ["0.0.0.0/0", "10.1.0.0/16", "::/0", "fd00::/8", "fd00::1/129", "fe80::%1/64"]
    policy, path = seed("NetworkPolicy", "orders"), "spec.ingress.0.from.1.ipBlock"
    blocks = [{"cidr": whole, "except": [part]} for whole, part in product(networks, repeat=2)]
    assert_agrees(oracle, [changed(policy, path, block) for block in blocks + [{"cidr": one} for one in networks]])


def test_sizes(oracle):
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}}
    secret = {**config, "kind": "Secret"}
    places = [(config, "data.a", 2**20), (secret, "stringData.a", 2**20), (config, "metadata.annotations.a", 2**18 - 1)]
    assert_agrees(oracle, [changed(one, path, "x" * (most + over)) for one, path, most in places for over in (0, 1)])


def test_names_by_kind(oracle):
    names = ["a.b", "1a", "A", "a:b", "a/b", "system-a", *("a" * size for size in (52, 53, 63, 64, 253, 254))]
    of_each_kind = {one["kind"]: one for one in reversed(own_seeds()) if "name" in one["metadata"]}
    named = [changed(one, "metadata.name", name) for one in of_each_kind.values() for name in names]
    held = [changed(one, "metadata.finalizers", ["cleanup"]) for one in of_each_kind.values()]
    assert_agrees(oracle, named + held)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("spec.template.spec.containers.0.image", "redis:7 "),
        ("spec.template.spec.priority", 5),
        ("spec.template.spec.overhead", {"cpu": "1"}),
        ("spec.template.metadata.finalizers", ["cleanup"]),
    ],
)
def test_a_workload_is_taken_and_its_pod_is_not(oracle, path, value):
    workload = changed(seed("ReplicaSet", "cache"), path, value)
    pod = changed({**workload["spec"]["template"], "apiVersion": "v1", "kind": "Pod"}, "metadata.name", "cache-1")
    assert oracle.verdict(workload).outcome == "accepted" != oracle.verdict(pod).outcome
    assert gate_errors([workload], oracle.version) == {}
    assert len(gate_errors([workload], oracle.version, "wiring/pod-refused")[0]) == 1


UPDATES = {
    ("Deployment", "orders"): {"spec.selector.matchLabels.version": "v1.2", "spec.replicas": 9},
    ("StatefulSet", "postgres"): {
        "spec.serviceName": "db",
        "spec.podManagementPolicy": None,
        "spec.volumeClaimTemplates.0.spec.resources.requests.storage": "20Gi",
        "spec.volumeClaimTemplates.0.spec.resources.requests": {"storage": "10240Mi"},
        "spec.volumeClaimTemplates.0.spec.volumeMode": "Filesystem",
        "spec.volumeClaimTemplates.0.metadata.labels.app": "db",
        "spec.template.spec.containers.0.image": "postgres:17",
        "spec.revisionHistoryLimit": 3,
    },
    ("Job", "adopted"): {
        "spec.template.spec.containers.0.image": "example.com/work:2",
        "spec.template.spec.dnsPolicy": "ClusterFirst",
        "spec.completions": 2,
        "spec.parallelism": 2,
        "spec.backoffLimit": 1,
    },
    ("Pod", "recent"): {"spec.containers.0.image": "example.com/app:2", "spec.containers.0.args": ["-v"]},
    ("Service", "orders"): {"spec.clusterIP": "None", "spec.type": "NodePort"},
    ("Service", "admin"): {"spec.clusterIP": "10.96.10.11", "spec.ports.0.port": 81},
    ("Service", "edge"): {"spec.loadBalancerClass": "example.com/other", "spec.healthCheckNodePort": 31998},
    ("PersistentVolumeClaim", "disk"): {
        "spec.resources.requests.storage": "1Gi",
        "spec.storageClassName": "slow",
        "spec.accessModes": ["ReadWriteMany"],
        "spec.dataSource": None,
    },
    ("PersistentVolume", "shared"): {"spec.csi.volumeHandle": "fs-2", "spec.capacity.storage": "2Ti"},
    ("ConfigMap", "settings"): {"data.mode": "slow", "immutable": False, "metadata.labels.a": "b"},
    ("Secret", "login"): {"type": "Opaque", "stringData.username": "other"},
    ("RoleBinding", "orders"): {"roleRef.name": "writer", "roleRef.apiGroup": None, "subjects.0.name": "other"},
    ("StorageClass", "fast"): {"parameters.type": "gp2", "reclaimPolicy": None, "allowVolumeExpansion": True},
    ("PriorityClass", "background"): {"value": 5, "description": "idle work"},
    ("IngressClass", "nginx"): {"spec.controller": "example.com/other", "spec.parameters.name": "other"},
}


def test_updates(oracle):
    cases = [(seed(*name), path, value) for name, changes in UPDATES.items() for path, value in changes.items()]
    old, new = [case[0] for case in cases], [changed(*case) for case in cases]
    for manifest in (seed(*name) for name in UPDATES):
        assert oracle.verdict(manifest).outcome == oracle.apply(manifest, is_dry=False).outcome == "accepted"
    refused = {index for index, one in enumerate(new) if oracle.apply(one, is_dry=True).outcome == "refused"}
    errors = gate_errors(new, oracle.version, "admission/immutable-field", base=old)
    assert len(refused) > 20
    assert [cases[index][1:] for index in refused ^ errors.keys()] == []
