import pytest

from tests.admission import Client, verdict
from tests.objects import definition, plain, repository
from tests.servers import wait_for
from tests.support import checked

RULE = "admission/crd-rule"
TEXT, WHOLE = {"type": "string", "maxLength": 40}, {"type": "integer"}
PORT = {"type": "object", "required": ["name"], "properties": {"name": TEXT, "port": WHOLE}}


def ruled(schema, *rules):
    return {**schema, "x-kubernetes-validations": [{"rule": one} if isinstance(one, str) else one for one in rules]}


def fields(**properties):
    return {"type": "object", "properties": properties}


def listing(items, kind="atomic"):
    return {"type": "array", "maxItems": 5, "items": items, "x-kubernetes-list-type": kind}


def formatted(format):
    return {**TEXT, "format": format}


ESCAPED = fields(**dict.fromkeys(("a-b", "a.b", "a/b", "a__b", "namespace"), WHOLE))
SUM = "self.a__dash__b + self.a__dot__b + self.a__slash__b + self.a__underscores__b + self.__namespace__"
RANGE = ruled(fields(min=WHOLE, max={**WHOLE, "default": 5}), "self.min <= self.max")
# Each is a field of one kind's `spec`, with values that the server takes and values that it refuses.
FIELDS = {
    "range": (RANGE, [{"min": 5}, {"min": 7, "max": 9}], [{"min": 6}, {}]),
    "scalar": (ruled(TEXT, "self.startsWith('a')"), ["ab"], ["b"]),
    "each": (listing(ruled(PORT, "!has(self.port) || self.port > 0")), [[{"name": "a"}]], [[{"name": "a", "port": 0}]]),
    "unique": (ruled(listing(WHOLE), "self.all(a, self.exists_one(b, a == b))"), [[1, 2], []], [[1, 1]]),
    "values": (
        ruled(
            {"type": "object", "maxProperties": 5, "additionalProperties": ruled(WHOLE, "self < 9")}, "'a-b' in self"
        ),
        [{"a-b": 1}],
        [{"a-b": 9}, {"c": 1}],
    ),
    "escaped": (ruled(ESCAPED, f"{SUM} == 5"), [dict.fromkeys(ESCAPED["properties"], 1)], [{"a-b": 5}]),
    "keyword": (ruled(ESCAPED, "self.namespace == 1"), [{"namespace": 1}], [{"namespace": 2}]),
    "share": (ruled({"type": "number"}, "self / 2.0 == 1.5 && type(self) == double"), [3, 3.0], [2]),
    "either": (
        ruled({"x-kubernetes-int-or-string": True}, "type(self) == string ? self == '5%' : self == 5"),
        [5, "5%"],
        ["5", 6],
    ),
    "wait": (ruled(formatted("duration"), "self >= duration('2h')"), ["121m", "1d"], ["90m"]),
    "moment": (
        ruled(formatted("date-time"), "self > timestamp('2024-01-01T00:00:00Z')"),
        ["2023-12-31T23:00:00-02:00"],
        ["2024-01-01T01:00:00+02:00"],
    ),
    "day": (ruled(formatted("date"), "self.getDayOfWeek() == 1"), ["2024-03-11"], ["2024-03-10"]),
    "bytes": (ruled(formatted("byte"), "self == b'hi'"), ["aGk="], ["aGV5"]),
    "sets": (
        ruled(fields(a=listing(WHOLE, "set"), b=listing(WHOLE, "set")), "self.a == self.b"),
        [{"a": [1, 2], "b": [2, 1]}],
        [{"a": [1, 2], "b": [2, 3]}],
    ),
    "fixed": (ruled(WHOLE, "self == oldSelf", "self > 0"), [1], [0]),
    "first": (ruled(WHOLE, {"rule": "oldSelf.hasValue() || self == 1", "optionalOldSelf": True}), [1], [2]),
    "nulls": (listing(ruled({**WHOLE, "nullable": True}, "self > 0")), [[None, 1]], [[None, 0]]),
}
SCHEMA = ruled(
    fields(spec=fields(**{name: schema for name, (schema, _, _) in FIELDS.items()})),
    "self.kind == 'Thing' && self.metadata.name != 'forbidden'",
)
THING = definition("Thing", SCHEMA)


def thing(name="one", **spec):
    return plain("Thing", name, "example.com/v1", spec=spec)


CASES = [("pass", thing()), ("deny", thing("forbidden"))] + [
    (expected, thing(**{name: value}))
    for name, (_, taken, refused) in FIELDS.items()
    for expected, values in (("pass", taken), ("deny", refused))
    for value in values
]


@pytest.fixture(scope="module")
def server(shared_server):
    client = Client(shared_server)
    client.create(THING)
    wait_for(lambda: client.dry_run(thing())[0] == "pass")
    return client


@pytest.mark.parametrize(("expected", "one"), CASES, ids=str)
def test_the_gate(expected, one):
    assert verdict(repository(THING, one), RULE) == expected


@pytest.mark.parametrize(("expected", "one"), CASES, ids=str)
def test_the_server(server, expected, one):
    found, words = server.dry_run(one)
    assert found == expected, words


def under(rule, **spec):
    schema = fields(spec=ruled(fields(ports=listing(PORT), size=WHOLE, token=TEXT), rule))
    return checked(repository(definition("Thing", schema), thing(**spec)), select=[RULE])


def test_a_finding_shows_the_field_and_the_rule():
    rule = {"rule": "self.ports.all(p, p.port < 90)", "messageExpression": "'of %d ports'.format([size(self.ports)])"}
    report = under(rule, ports=[{"name": "a", "port": 99}, {"name": "b", "port": 80}])
    (found,) = report.findings
    assert found.message == "Thing/one will be refused, since `spec` breaks a rule of its CRD: of 2 ports"
    assert [report.line_at(at).strip(" -") for at in found.locations] == ["port: 99", f"rule: {rule['rule']}"]


@pytest.mark.parametrize("path", [".size", "['size']"])
def test_field_path_names_the_field(path):
    (found,) = under({"rule": "false", "fieldPath": path, "message": "no"}, size=1).findings
    assert found.message == "Thing/one will be refused, since `spec.size` breaks a rule of its CRD: no"


def test_a_secret_is_not_printed():
    (found,) = under({"rule": "false", "messageExpression": "self.token"}, token="plum-orchard-91").findings
    assert found.message.endswith(": failed rule: false")


def test_what_the_deploy_fills_in_is_skipped_and_what_cannot_be_evaluated_is_unverified():
    filled = under("self.size > 1", size="${SIZE}")
    assert (filled.verdict, [gap.why for gap in filled.skipped]) == (
        "pass",
        ["it reads `spec.size`, which the deploy fills in"],
    )
    assert under("self.size.ofTheFuture()", size=1).verdict == "unverified"


FIXED = ruled(TEXT, {"rule": "self == oldSelf", "messageExpression": "'it was ' + oldSelf"})
GROWING = ruled(PORT, "!has(oldSelf.port) || self.port >= oldSelf.port")
CHANGING = fields(
    zone=FIXED,
    password=FIXED,
    ports={**listing(GROWING, "map"), "x-kubernetes-list-map-keys": ["name"]},
    once=ruled(TEXT, {"rule": "self == oldSelf.orValue(self)", "optionalOldSelf": True}),
    size=ruled(WHOLE, "self < 9"),
)


def ports(**numbers):
    return {"ports": [{"name": name, "port": port} for name, port in numbers.items()]}


@pytest.mark.parametrize(
    "old, new, words",
    [
        ({"zone": "a"}, {"zone": "b"}, "`spec.zone` has changed in a way that its CRD forbids: it was a"),
        ({"password": "a"}, {"password": "b"}, "failed rule: self == oldSelf"),
        ({"once": "a"}, {"once": "b"}, "`spec.once` has changed"),
        (ports(a=1, b=5), ports(b=4, a=1), "`spec.ports[0].port` has changed"),
        (ports(a=1, b=5), ports(b=5, a=2, c=0), None),
        ({}, {"zone": "b"}, None),
        ({"zone": "a", "size": 9}, {"zone": "b", "size": 8}, None),
    ],
)
def test_a_rule_that_reads_the_old_value_is_held_against_the_base(old, new, words):
    crd = definition("Disk", fields(spec=CHANGING))
    before, after = (repository(crd, plain("Disk", "data", "example.com/v1", spec=spec)) for spec in (old, new))
    found = checked(after, base=before, select=["admission"]).findings
    assert [(one.rule, words in one.message) for one in found] == [("admission/immutable-field", True)] * bool(words)
