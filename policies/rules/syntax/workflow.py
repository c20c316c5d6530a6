from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "workflow",
    "A pipeline that GitHub or GitLab refuses",
    "The file is held against its platform's published schema. A local workflow, include, template or "
    "`!reference` that does not exist is refused too. No job of such a pipeline runs.",
    Example(
        ".github/workflows/test.yml",
        "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    step:\n      - run: make test\n",
        "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make test\n",
    ),
)
