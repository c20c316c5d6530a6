import re
from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.roles import named
from policies.rule import Example, Finding, Rule, example_pod
from policies.rules.env import _gaps as gaps
from policies.rules.env._deployed import breaks_shape, is_bound, is_final_text

_WANTED = {
    "filled": ("a text that is not empty", "a text"),
    "int": ("a whole number", "digits alone"),
    "float": ("a number", "digits alone"),
    "bool": ("true or false", "`true` or `false`"),
    "json": ("JSON", 'JSON, such as `["a", "b"]`'),
    "duration": ("a duration", "a number with its unit, such as `30s`"),
}


def check(model: Model) -> Iterator[Finding]:
    for start in model.starts:
        process = start.process
        for read, kind in start.unusable if is_bound(model, process) else ():
            value = read.found_in(start.command.env.values)
            # A reference that is left as text has a rule of its own.
            if not value or not is_final_text(value) or "$(" in value.text:
                continue
            if breaks_shape(model.spec, read.name, value, process) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value.text):
                continue
            wanted, spelling = _WANTED[kind]
            fault = "this value is not that" if value.text else "it is empty"
            is_exponent = re.fullmatch(r"[\d.]+e\+\d+", value.text)
            stage = process.dockerfile.final if process and process.dockerfile else None
            may_be_replaced = start.env.open and stage and stage.env.values.get(read.name) is value
            sure = not (start.command.conditional or may_be_replaced or (process and process.inferred))
            cause = f"the code parses `{read.name}` as {wanted}, and {fault}"
            fix = f"Write it as {spelling}{'' if value.text else ', or leave the variable out'}."
            if is_exponent:
                fix = "Helm prints a large number with an exponent: quote it in the values, or pipe it through `int64`."
            elif kind == "filled":
                if not process or value.text or value.at.doubtful:
                    continue  # a chart's user gives it; in a pipeline, `ci/empty-value` says why it is empty
                cause, fix = f"`{read.name}` is empty, which the code refuses", "Give it a value."
                sure &= read.name not in process.secret_names  # a Secret with no values may be a form to fill in
            yield Finding(
                f"{cause}, so `{named(start.command)}` fails at start",
                fix,
                gaps.subject_of(start),
                (value.at.labelled("the value"), read.at.labelled(f"wants {wanted}")),
                "error" if sure else "warning",
            )


RULE = Rule(
    "env/unusable-value",
    "error",
    "A variable's value is one that the code cannot parse.",
    "The code's own types say what a value must be: `int(...)`, a field of pydantic-settings, a tagged field of a Go "
    "struct. A list in pydantic-settings must be JSON, and an empty value is not the same as none. Only parsing that "
    "surely happens at start, and that nothing catches, counts.",
    Example(
        "k8s/pod.yaml",
        example_pod("image: shop/web, env: [{name: TIMEOUT, value: 30s}]"),
        example_pod('image: shop/web, env: [{name: TIMEOUT, value: "30"}]'),
        {
            "Dockerfile": 'FROM python:3.12\nCOPY main.py .\nCMD ["python", "main.py"]\n',
            "main.py": 'import os\n\nTIMEOUT = int(os.getenv("TIMEOUT", "5"))\n',
        },
    ),
    check,
)
