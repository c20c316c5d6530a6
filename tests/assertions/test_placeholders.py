import pytest

from assertions.placeholders import is_placeholder, words_of


@pytest.mark.parametrize(
    "value",
    [
        *("changeme", "CHANGE_ME", "dev-secret-change-in-production", "<your token>", "xxxxxxxx", "keyboard cat"),
        *("supersecretkey", "password123", "django-insecure-9f$k2!x7q", "TODO", "postgres://app:changeme@db/app"),
    ],
)
def test_placeholder(value):
    assert is_placeholder(value)


@pytest.mark.parametrize("value", ["", "q7Rv2xLp9Tz4", "a8dev3Kq91xTestz7Lm02Pq", "orders", "postgres://db.test/app"])
def test_not_a_placeholder(value):
    assert not is_placeholder(value)


@pytest.mark.parametrize("name", ["jwtSecret", "JWT_SECRET", "jwt-secret", "JWTSecret"])
def test_words(name):
    assert words_of(name) == ["jwt", "secret"]
