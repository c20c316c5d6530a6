"""Steps of a deploy job that load the application's settings only to build something, and so make up their values."""

import re

from policies.model.pipeline import Step
from policies.model.roles import role_of
from policies.model.source import Value
from policies.model.spec import Spec

_BUILDS = r"\b(?:collectstatic|compilemessages|makemigrations|manage\.py check|assets:precompile|prisma generate)\b"


def serves_only_build(step: Step, value: Value, spec: Spec) -> bool:
    given = [command for command in step.script.commands if value in command.env.values.values()]
    builds = any(re.search(_BUILDS, " ".join((command.program, *command.args))) for command in given)
    return builds and not any(role_of(command, spec) or command.program == "kubectl" for command in given)
