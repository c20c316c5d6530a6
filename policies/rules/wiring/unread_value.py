from collections.abc import Iterator

from policies.model.overrides import UnreadValue
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.wording import some_of


def check(model: Model) -> Iterator[Finding]:
    strays: dict[str, list[UnreadValue]] = {}
    for value in _unread_by_all(model):
        if meant := value.meant:
            yield Finding(
                f"the chart `{value.chart or '.'}` never reads `{value.key.text}`, so Helm ignores it",
                f"Did you mean `{meant.text}`?",
                f"value {value.key.text}",
                (value.key.at, *([meant.at.labelled("what the chart reads")] if meant.at.path else ())),
            )
        else:
            strays.setdefault(value.chart, []).append(value)
    for chart, values in strays.items():
        yield Finding(
            f"the chart `{chart or '.'}` never reads {some_of(f'`{one.key.text}`' for one in values)}, so Helm ignores "
            + ("them" if len({one.key.text for one in values}) > 1 else "it"),
            "Use a key that the templates read, have a template read this one, or remove it.",
            f"value {values[0].key.text}",
            tuple(one.key.at for one in values[:5]),
        )


def _unread_by_all(model: Model) -> Iterator[UnreadValue]:
    """A file of values may serve several charts, of which each takes its part."""
    users: dict[str, set[str]] = {}
    for chart in (chart for one in model.environments if one.sources for chart in one.sources.charts):
        for file in chart.values:
            users.setdefault(file.text, set()).add(chart.chart.text)
    idle = {(value.key, value.chart): value for value in model.unread_values}
    for (key, own), value in idle.items():
        charts = users.get(key.at.path) or {own}
        if own == min(charts) and all((key, chart) in idle for chart in charts):
            yield value


RULE = Rule(
    id="wiring/unread-value",
    severity="warning",
    summary="A Helm value that the chart never reads",
    explanation="Helm takes any key, so a misspelt or misplaced one leaves the default in force without a word. Values "
    "files, `--set` and GitOps values are held against every branch of the templates, subcharts included.",
    example=Example(
        "chart/values-prod.yaml",
        "replicas: 4\n",
        "replicaCount: 4\n",
        {
            "gate.yaml": "environments:\n  production:\n    helm: {chart: chart, values: [chart/values-prod.yaml]}\n",
            "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}\n",
            "chart/values.yaml": "replicaCount: 1\n",
            "chart/templates/size.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: size}\n"
            "data: {replicas: '{{ .Values.replicaCount }}'}\n",
        },
    ),
    check=check,
)
