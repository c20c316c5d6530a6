from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "dockerfile",
    "A Dockerfile that BuildKit refuses",
    "An unknown instruction or flag, a heredoc that never ends, or an instruction before the first `FROM` stops "
    "the build before it starts.",
    Example(
        "Dockerfile",
        "FROM python:3.11-slim\nRUN apt-get update\n    && apt-get install -y curl\n",
        "FROM python:3.11-slim\nRUN apt-get update \\\n    && apt-get install -y curl\n",
    ),
)
