"""`gate graph`: one project's linked model, with its findings marked."""

from functools import cache

from gate.errors import CannotCheck
from gate.readers.reading import Reading
from gate.report.graph.drawing import draw
from gate.report.graph.marking import mark
from gate.report.graph.mermaid import as_markdown, as_mermaid
from gate.report.order import in_order
from gate.workflows.judging import judge
from gate.workflows.projects import project_for, spec_for
from gate.workflows.request import Request, Target, configure, no_such_environment, selected_rules
from policies.model.repository import Model
from policies.registry import load_rule, run_rule
from policies.rule import Finding


def graph(request: Request, target: Target, in_markdown: bool = False) -> str:
    project = project_for(target, target.folder)
    reading = Reading(target.files, spec_for(target, project), project)
    configure(reading, request, target)
    judgement = judge(reading, selected_rules(()))
    names = [sources.name for sources in reading.environments]
    if request.environment is not None and request.environment not in names:
        raise no_such_environment(request.environment, names)
    findings, unverified = in_order(judgement.findings), list(dict.fromkeys(reading.unverified))
    picture = draw(judgement.model)
    if not (picture.boxes or unverified):
        raise CannotCheck("no manifest, Dockerfile or deploying pipeline was found to draw")

    @cache
    def found_in(rule: str, environment: str) -> set[str]:
        results = run_rule(load_rule(rule), _narrowed(judgement.model, environment))
        return {result.message for result in results if isinstance(result, Finding)}

    mark(picture, findings, lambda finding, environment: finding.message in found_in(finding.rule, environment))
    return as_markdown(picture, findings, unverified) if in_markdown else as_mermaid(picture, unverified)


def _narrowed(model: Model, name: str) -> Model:
    processes = [one for one in model.processes if one.deployed and one.deployed.environment.name == name]
    own = set(map(id, processes))
    return model._replace(
        environments=[one for one in model.environments if one.name == name],
        destinations=[one for one in model.destinations if one.environment.name == name],
        topologies=[one for one in model.topologies if one.destination.environment.name == name],
        processes=processes,
        starts=[one for one in model.starts if id(one.process) in own],
        servings=[one for one in model.servings if id(one.process) in own],
    )
