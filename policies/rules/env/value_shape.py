from collections.abc import Iterator

from assertions.placeholders import is_placeholder
from assertions.shapes import misfit
from policies.model.build_steps import serves_only_build
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.env._deployed import is_bound, is_deploy_job, settings_of, shapes_for
from policies.rules.env._regions import pins_region


def check(model: Model) -> Iterator[Finding]:
    spec = model.spec
    names = {*spec.env, *(name for environment in spec.environments.values() for name in environment.env)}
    jobs = [job for job in model.jobs() if names and is_deploy_job(model, job)]
    for setting in settings_of(model, sorted(names), jobs):
        variables, text = shapes_for(spec, setting.name, setting.environment), setting.value.text
        wanted = [misfit(variable.shape, text) for variable in variables]
        if not wanted or not all(wanted) or not is_bound(model, setting.process) or pins_region(variables[0], text):
            continue
        if setting.step and serves_only_build(setting.step, setting.value, spec):
            continue
        shape = variables[0].shape
        is_secret = shape.secret or bool(setting.process and setting.name in setting.process.secret_names)
        # A stand-in for a secret is replaced before the deploy, or is a finding of the `secret` rules.
        if is_secret and (not text or is_placeholder(text)):
            continue
        # A URL that is not one may still hold a password.
        shown = (
            f"is `{text}`"
            if text and len(text) < 60 and not (is_secret or shape.type == "url" or "@" in text)
            else "does not fit"
            if text
            else "is empty"
        )
        yield Finding(
            f"`{setting.name}` {shown} here, but gate.yaml says that it must be {wanted[0]}",
            f"Set `{setting.name}` to {wanted[0]}, or change gate.yaml if the value is right.",
            setting.subject,
            (setting.value.at.labelled("the value"), variables[0].at.labelled("its shape")),
            "error" if setting.is_final else "warning",
        )


_POD = (
    "apiVersion: v1\nkind: Pod\nmetadata: {name: orders}\nspec:\n  containers:\n    - name: api\n"
    "      image: shop/orders:1.0\n      env:\n        - {name: LOG_LEVEL, value: %s}\n"
)

RULE = Rule(
    "env/value-shape",
    "error",
    "A deployed variable's value does not have the shape that gate.yaml gives it.",
    "The value is the one that the process really gets: through ConfigMaps, Secrets and the image's `ENV`, and after "
    "`$(VAR)` expansion. An environment's own `env` comes before the project's. Containers and the steps of jobs that "
    "deploy are bound, and test jobs are not.",
    Example(
        "k8s/pod.yaml",
        _POD % "verbose",
        _POD % "debug",
        {"gate.yaml": "env:\n  LOG_LEVEL: {one_of: [debug, info]}\n"},
    ),
    check,
)
