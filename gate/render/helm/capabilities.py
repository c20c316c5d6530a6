"""Makes `.Capabilities` answer as the cluster would.

`helm template` knows no `group/version/Kind`, and claims every group version that its libraries ever had.
"""

import re
from collections.abc import Collection, Iterable

from gate.render.helm.charts import Chart
from policies.apiserver.schemas.table import served_by_default
from policies.model.cluster import Cluster
from policies.patterns import lazy_pattern

_LITERAL = r'"([\w.-]+/[\w/]+)"'
_APIS = r"[$\w.]*\.APIVersions"
_QUESTION = lazy_pattern(
    rf"\.APIVersions\)?\.Has[\s(]+{_LITERAL}|{_LITERAL}\s*\|\s*{_APIS}\.Has|\bhas\s+{_LITERAL}\s+{_APIS}"
)
_UNSERVED = "unserved."


def served_apis(chart: Chart, templates: Iterable[str], cluster: Cluster, minor: int) -> set[str]:
    """Nothing, for a chart that does not ask. Helm installs `crds/` before it looks."""
    texts = [text for text in templates if "APIVersions" in text]
    kinds = (served_by_default(minor) if cluster.served is None else cluster.served) if texts else ()
    served = {api for version, kind in kinds for api in (version, f"{version}/{kind}")}
    definitions = [file.data for name, file in chart.files.items() if re.search("(?:^|/)crds/", name)]
    own = (api for api in asked_apis(texts) if any(f"group: {api.split('/')[0]}\n".encode() in d for d in definitions))
    return served.union(own)


def asked_apis(templates: Iterable[str]) -> set[str]:
    questions = (found for text in templates if "APIVersions" in text for found in _QUESTION.finditer(text))
    return {found[found.lastindex or 0] for found in questions}


def with_true_answers(template: str, served: Collection[str]) -> str:
    """No flag takes an API off Helm's own list, so a question for one that is gone is turned into one for nothing."""

    def answered(question: re.Match[str]) -> str:
        api = question[question.lastindex or 0]
        return question[0] if api in served else question[0].replace(f'"{api}"', f'"{_UNSERVED}{api}"')

    return _QUESTION.sub(answered, template) if "APIVersions" in template else template
