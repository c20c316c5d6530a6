from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "chart",
    "A chart that Helm refuses to install with an environment's values",
    "Helm installs nothing when the values break the chart's `values.schema.json`, when a template renders to "
    "something that is not YAML, or when `kubeVersion` does not allow the cluster's version. The first two are only "
    "reported where all of the deploy's values are known. An object, a variable or a port that stands twice is a "
    "warning, since only one of Helm 3 and Helm 4 refuses it. So is a file that Helm cannot parse, in a chart "
    "that nothing is seen to deploy.",
    Example(
        "production.yaml",
        "replicas: two\n",
        "replicas: 2\n",
        {
            "gate.yaml": "environments:\n  production: {helm: {chart: chart, values: [production.yaml]}}\n",
            "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
            "chart/values.schema.json": '{"properties": {"replicas": {"type": "integer"}}}\n',
            "chart/templates/account.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n",
        },
    ),
)
