"""How to reach a cluster, as the command line says it."""

from typing import NamedTuple


class LiveOptions(NamedTuple):
    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None  # for an environment that names none
    timeout: float = 120  # seconds, from the first request to the last
