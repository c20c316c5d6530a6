import pytest

from policies.redaction import redact
from tests.policies.rules.secret.support import GITHUB_TOKEN, RANDOM


@pytest.mark.parametrize(
    "line",
    [
        'SESSION_KEY = os.environ.get("SESSION_KEY", "{}")',
        'let key = env::var("JWT_SECRET").unwrap_or_else(|_| "{}".to_string());',
        "const key = process.env.JWT_SECRET ?? '{}';",
        'jwt_secret: "{}".to_string(),',
        "  password: {}",
        "- {{name: DB_PASSWORD, value: {}}}",
        "PGPASSWORD={} psql -h db",
        "ENV API_TOKEN {}",
        "PG_DSN: postgres://shop:{}@db/shop",
        'PG_DSN: "host=db password={} user=shop"',
        "DB: Server=db;User Id=sa;Password={};",
        "url: jdbc:postgresql://db/shop?user=shop&password={}",
        "kubectl get pods --token {}",
        "kubectl create secret generic shop --from-literal=dsn={}",
        "helm upgrade shop . --set auth.password={}",
        "image: shop:{}@registry.example.com/app:1",
        "docker login -u shop -p {}",
        "mysql -u root -p{} shop",
        'curl -H "Authorization: Bearer {}" $URL',
        'curl -H "X-Api-Key: {}" $URL',
        "echo {} | docker login --password-stdin",
    ],
)
def test_the_value_is_hidden_and_the_columns_stay(line):
    hidden = redact(line.format(RANDOM))
    assert hidden.startswith(line.format("@@").partition("@@")[0] + "*" * len(RANDOM))
    assert len(hidden) == len(line.format(RANDOM))


def test_a_token_needs_no_name():
    assert redact(f"use({GITHUB_TOKEN})") == f"use({'*' * len(GITHUB_TOKEN)})"


@pytest.mark.parametrize(
    "line",
    [
        "password: ${{ secrets.DB_PASSWORD }}",
        'SECRET_KEY = os.environ["SECRET_KEY"]',
        "secretName: orders-secrets",
        "PG_DSN=postgres://shop:$PASSWORD@db/shop",
        "id-token: write",
        "FROM python:3.10-slim",
    ],
)
def test_what_holds_no_secret_is_kept(line):
    assert redact(line) == line
