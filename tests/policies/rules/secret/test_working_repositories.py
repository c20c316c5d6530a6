"""What repositories that deploy have, and that must not block them, each beside the fault that it resembles."""

import pytest

from tests.policies.rules.secret.support import RANDOM, pod, reported
from tests.support import workflow

FLASK = 'class Staging(Config):\n    SECRET_KEY = "dev-secret"\n    TESTING = %s\n'
HOLE = {"tools.py": 'TOOL = {"cookie_secret": "<SECRET_TOKEN>"}\n'}
BASE = {"settings/base.py": f'SECRET_KEY = "{RANDOM}"\n'}
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n",
    "chart/values.yaml": "sessionSecret: change-me\n",
    "chart/templates/pod.yaml": pod("SESSION_SECRET", "{{ .Values.sessionSecret }}"),
}
SCRIPT = '"python -c \\n  get(\\n    token=token\\n  )"'


def default(name, value):
    return {"app.py": f'x = os.getenv("{name}", "{value}")\n'}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (default("POSTGRES_PASSWORD", "postgres"), ""),
        (default("POSTGRES_PASSWORD", "password"), "warning"),
        (default("POSTGRES_PASSWORD", "change-me"), "error"),
        (default("ADMIN_PASSWORD", "password"), "error"),
        (default("SSO_CLIENT_SECRET", "secret"), "warning"),
        (default("API_TOKEN", "secret"), "error"),
        ({"k8s/pod.yaml": pod("QUEUE_PASSWORD", "password")}, "warning"),
        ({"k8s/pod.yaml": pod("QUEUE_PASSWORD", "your-password")}, "error"),
        ({"a/pod.yaml": pod("DB_PASSWORD", "admin"), "b/pod.yaml": pod("DB_PASSWORD", "admin")}, "warning"),
        ({"k8s/pod.yaml": pod("SCRIPT", SCRIPT)}, ""),
        ({"k8s/pod.yaml": pod("MASTER_KEY", "os.environ/MASTER_KEY")}, ""),
        ({"config.py": FLASK % True}, ""),
        ({"config.py": FLASK % False}, "error"),
        (HOLE, "error"),
        (HOLE | {"fill.py": 'if value == "<SECRET_TOKEN>":\n    value = token_hex()\n'}, ""),
        (BASE, "error"),
        (BASE | {"settings/prod.py": "SECRET_KEY = read_key()\n"}, ""),
        ({"server/testutils/token.js": "jwt.sign(payload, 'secret')\n"}, ""),
        ({"scripts/seed_admin_user.py": 'SECRET_KEY = "change-me"\n'}, ""),
        ({"scripts/rotate.py": 'SECRET_KEY = "change-me"\n'}, "warning"),
        (CHART | workflow("helm upgrade a chart"), "error"),
        (CHART | workflow("helm upgrade a chart -f from-a-secret.yaml"), "warning"),
        ({"app.py": f'DEFAULT_SALT = "{RANDOM}"\n'}, "warning"),
        ({"app.py": 'URL = r"http[s]?://(?:[a-zA-Z]|[0-9]|[$_@.&+-])+"\n'}, ""),
        ({"deploy/values.yaml": "fromSecrets:\n  REDIS_AUTH_TOKEN: auth_token\n"}, ""),
    ],
)
def test_severity(files, expected):
    assert " ".join(found[1] for found in reported(files)) == expected
