import json
from random import Random

import pytest

from tests.objects import definition, plain
from tests.policies.apiserver.schemas.support import decoded, differences, documents, offer, refusals, sample, slip
from tests.servers import wait_for

DEFINITION, *WIDGETS = sample("custom")


def install(client, crd, example):
    client.create(crd)
    wait_for(lambda: offer(client, example)[0])


def test_objects_are_pruned_and_defaulted_as_the_server_does_it(client):
    install(client, DEFINITION, WIDGETS[0])
    for widget in WIDGETS:
        before, result = json.dumps(widget), decoded(widget, definitions=[DEFINITION])
        assert (result.schema, list(result.misfits)) == ("custom", [])
        assert (differences(result.value, offer(client, widget)[0]), json.dumps(widget)) == ([], before)
        assert result.value["spec"]["retry"] == widget["spec"].get("retry", {"times": 3})


def test_it_refuses_what_the_server_refuses_and_nothing_else(client):
    install(client, DEFINITION, WIDGETS[0])
    random, refused = Random(3), 0
    for _ in range(1200):
        value = slip(random.choice(WIDGETS), random)
        result, (stored, message) = decoded(value, definitions=[DEFINITION]), offer(client, value)
        refused += bool(refusals(result))
        # Names and labels are for validation, and a status of the wrong type is not looked into.
        if "metadata." not in message and isinstance(value.get("status", {}), dict):
            assert bool(refusals(result)) == (not stored), (value, message)
        assert not stored or differences(result.value, stored) == [], value
    assert 400 < refused < 1000


FORMATS = {
    "byte": ["aGk=", "aGk", "a b", ""],
    "cidr": ["10.0.0.0/8", "10.0.0.1/8", "fd00::/8", "10.0.0.0", "10.0.0.0/33"],
    "date": ["2026-01-31", "2026-02-31", "20260131"],
    "date-time": ["2026-01-31T12:00:00Z", "2026-01-31t12:00:00.5+01:00", "2026-01-31", "2026-01-31T25:00:00Z"],
    "duration": ["1h30m", "0", "5 days", "1w", "-1.5s", "30", "soon", ""],
    "email": ["a@example.com", "A <a@example.com>", "example.com"],
    "hostname": ["localhost", "a.Example.com", "a_b", "a b", "https://example.com", "-a"],
    "ipv4": ["10.0.0.1", "010.0.0.1", "10.0.0", "10.0.0.256", "::1"],
    "ipv6": ["::1", "10.0.0.1", "fd00::g"],
    "mac": ["00:00:5e:00:53:01", "0000.5e00.5301", "00:00"],
    "uri": ["https://example.com", "/path", "urn:a", "example.com", ""],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000", "123E4567E89B12D3A456426614174000", "123e4567"],
    "unheard-of": ["anything"],
}


def test_formats(client):
    properties = {name: {"type": "string", "format": name} for name in FORMATS}
    crd = definition("Sample", {"type": "object", "properties": properties})
    install(client, crd, plain("Sample", "a", "example.com/v1"))
    values = [plain("Sample", "a", "example.com/v1", **{name: text}) for name in FORMATS for text in FORMATS[name]]
    assert [one for one in values if bool(offer(client, one)[0]) == bool(refusals(decoded(one, 34, [crd])))] == []


@pytest.mark.parametrize(
    ("schema", "field"),
    [
        ("{}", "type"),
        ("{type: int}", "type"),
        ("{type: array}", "items"),
        ("{type: array, items: [{type: string}]}", "items"),
        ("{type: array, items: {type: string}, uniqueItems: true}", "uniqueItems"),
        ("{type: array, items: {type: object}, x-kubernetes-list-type: map}", "x-kubernetes-list-map-keys"),
        ("{$ref: '#/a'}", "$ref"),
        ("{type: object, properties: {a: {type: string}}, additionalProperties: false}", "additionalProperties"),
        ("{type: object, x-kubernetes-preserve-unknown-fields: false}", "x-kubernetes-preserve-unknown-fields"),
        ("{type: object, x-kubernetes-embedded-resource: true}", "x-kubernetes-embedded-resource"),
        ("{type: string, default: 1}", "default"),
        ("{type: string, enum: [a], default: b}", "default"),
        ("{type: object, default: {}, required: [a], properties: {a: {type: string, default: b}}}", "default.a"),
        ("{type: string, maxlength: 1}", "maxlength"),
        ("{type: string, required: true}", "required"),
        ("{type: array, items: {type: string, maxlength: 1}}", None),
        ("{type: array, items: {type: string}, uniqueItems: false}", None),
        ("{type: object, properties: {a: {type: string}}, additionalProperties: true}", None),
        ("{type: number, default: 1}", None),
        ("{type: string, nullable: true, enum: [a, null], default: a}", None),
        ("{x-kubernetes-int-or-string: true, default: 1}", None),
    ],
)
def test_mistakes_in_a_definition(client, schema, field):
    crd = definition("Draft", {"type": "object", "properties": {"spec": documents(schema)[0]}})
    found = [path.partition("properties.spec.")[2] for _, path in refusals(decoded(crd))]
    assert (found, bool(offer(client, crd)[0])) == (([field], False) if field else ([], True))
