"""Those whose verdicts are held against the server's."""

import json
from collections.abc import Sequence
from typing import Any

import jsonschema_rs

from benchmarks.admission.oracle import Oracle
from gate.readers.files import Files
from gate.report.report import Report
from gate.workflows.check import check_files
from gate.workflows.request import Request, Target
from policies.model.submission import Object


def files_of(manifests: Sequence[Object], version: str) -> Files:
    """Each manifest is an environment by itself."""
    texts = {f"k8s/{index}/object.yaml": json.dumps(manifest) for index, manifest in enumerate(manifests)}
    environments = {f"e{index}": {"manifests": [f"k8s/{index}"]} for index in range(len(manifests))}
    texts["gate.yaml"] = json.dumps({"versions": {"kubernetes": version}, "environments": environments}, indent=1)
    return Files(texts, lambda path: texts[path].encode())


def errors_by_index(report: Report) -> dict[int, list[str]]:
    assert not report.unverified, report.unverified[:3]
    errors: dict[int, list[str]] = {}
    for finding in report.findings:
        if finding.severity == "error":
            errors.setdefault(int(finding.locations[0].path.split("/")[1]), []).append(finding.message)
    return errors


def gate_errors(
    manifests: Sequence[Object], version: str, select: str = "syntax,admission", base: Sequence[Object] = ()
) -> dict[int, list[str]]:
    """`gate check --select syntax,admission`, with the version pinned."""
    target = Target("", files_of(manifests, version), "", [], [], None)
    return errors_by_index(
        check_files(Request(select=select.split(",")), target, files_of(base, version) if base else None)
    )


class SchemaValidator:
    """The server's own OpenAPI schemas, enums included, made strict as kubeconform's are."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle
        self._validators: dict[str, jsonschema_rs.Draft7Validator] = {}

    def refuses(self, manifest: Object) -> bool:
        if not (name := self._oracle.definition(manifest)):
            return True
        if name not in self._validators:
            schemas = {key: _strict(one) for key, one in self._oracle.schemas(manifest["apiVersion"]).items()}
            root = {"$ref": f"#/components/schemas/{name}", "components": {"schemas": schemas}}
            self._validators[name] = jsonschema_rs.Draft7Validator(root, validate_formats=False)
        return not self._validators[name].is_valid(manifest)


def _strict(schema: Object) -> Any:
    """No unknown fields, and null for any that is optional."""
    if "properties" not in schema:
        return schema
    required, own = schema.get("required", ()), schema["properties"].items()
    properties = {key: one if key in required else {"anyOf": [one, {"type": "null"}]} for key, one in own}
    return {**schema, "properties": properties, "additionalProperties": False}
