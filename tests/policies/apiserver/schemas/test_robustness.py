from random import Random

import yaml

from tests.policies.apiserver.schemas.support import sample, slip
from tests.support import checked


def test_no_slip_in_an_object_or_its_crd_crashes_a_check():
    random, (definition, *widgets), objects = Random(4), sample("custom"), sample("builtin")
    for _ in range(40):
        batch = [slip(random.choice(objects + widgets * 5), random) for _ in range(15)]
        batch += [slip(definition, random), *widgets]
        files = {"k8s/all.yaml": yaml.dump_all(batch, Dumper=yaml.CSafeDumper)}
        assert checked(files, select=("admission",)).unverified == []
