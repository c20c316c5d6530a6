"""The hardening pack: admission policies that ship with the gate, a file for each."""

import os

from gate.readers.manifests import read_rendered
from gate.readers.reading import Reading
from policies.model.repository import Model

NAMES = ("pinned-images", "limits", "probes", "non-root")


def policy_text(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), f"{name}.yaml"), encoding="utf-8") as file:
        return file.read()


def read_hardening(reading: Reading, model: Model) -> Model:
    asked = reading.spec.hardening if model.destinations else ()
    objects = [one for name in asked for one in read_rendered(reading, policy_text(name.text), name.at.path)]
    return model._replace(hardening=objects)
