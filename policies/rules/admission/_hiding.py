"""Keeps a secret out of a message, where a mistake has put it in a key, a name or a label."""

import re

from policies.model.secret_names import secret_kind
from policies.model.submission import Problem, Submission
from policies.redaction import redact


def without_secrets(submission: Submission, problem: Problem, message: str) -> tuple[str, str]:
    """The message and the fix. A fix that would spell the secret anew gives way to a plain one."""
    keys = [step for step in problem.path if isinstance(step, str)]
    value = submission.written(problem.path).value
    texts = [*keys, value] if isinstance(value, str) else keys
    hidden = {text: redacted for text in texts if (redacted := redact(text)) != text}
    if submission.kind == "Secret":  # a key that has swallowed its value
        hidden |= {key: f"{found[0]}…" for key in keys if (found := re.match(r"[^=:]*[=:](?=.)", key))}
    if isinstance(value, str) and value and problem.path[-2:-1] == ("labels",) and secret_kind(keys[-1]):
        hidden[value] = "…"
    safe = message
    for text, stand_in in hidden.items():
        safe = safe.replace(f"`{text[:70]}", f"`{stand_in[:70]}")
        safe = safe.replace(f".{text}", f".{stand_in}").replace(f"[{text}]", f"[{stand_in}]")
    return safe, problem.fix if safe == message else "Rewrite it in that form."
