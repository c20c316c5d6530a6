from gate.report.order import in_order
from policies.model.source import Location
from policies.rule import Finding


def finding(name, line=1, said="is refused"):
    return Finding(f"Pod/{name} {said}", "Mend it.", f"Pod/{name}", (Location("pod.yaml", line),))


def test_one_line_that_makes_many_objects_gives_one_finding():
    found = [finding("z", line=2), finding("a", said="is slow"), *map(finding, "edcba")]
    assert [one.message for one in in_order(found)] == [
        "Pod/a is refused (likewise Pod/b, Pod/c, Pod/d and 1 more)",
        "Pod/a is slow",
        "Pod/z is refused",
    ]
