from policies.registry import rule_ids
from tests.support import findings, places

WORKFLOW = ".github/workflows/deploy.yml"


def reported(files):
    """Every finding of the group, so that a cause that two rules report is seen."""
    found = (finding for rule in rule_ids() if rule.startswith("version/") for finding in findings(rule, files))
    return [(finding.rule.removeprefix("version/"), finding.severity, *places(finding)) for finding in found]


def set_up(tool, version):
    return f"- uses: actions/setup-{tool}@v5\n  with:\n    {tool}-version: {version}"


def pod(image, more=""):
    """The image is on line 7."""
    head = "apiVersion: v1\nkind: Pod\nmetadata: {name: db}\nspec:\n  containers:\n    - name: db\n"
    return f"{head}      image: {image}\n      {more}\n"
