"""Credentials that show what they are by their form, whatever they are called."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# What it is, the text that it starts with, and the rest of it.
_TOKENS = (
    ("an AWS access key", ("AKIA", "ASIA"), r"[A-Z2-7]{16}"),
    ("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{36,255}"),
    ("a GitHub token", ("github_pat_",), r"\w{60,255}"),
    ("a GitLab token", ("glpat-", "gldt-", "glrt-"), r"[\w.-]{20,255}"),
    ("a Slack token", ("xox",), r"[abprs]-\d{8,14}-[A-Za-z0-9-]{20,255}"),
    ("a Slack webhook", ("hooks.slack.com/services/",), r"T\w{8,12}/B\w{8,12}/\w{24}"),
    ("a Stripe live key", ("sk_live_", "rk_live_"), r"[A-Za-z0-9]{20,255}"),
    ("a Stripe webhook secret", ("whsec_",), r"[A-Za-z0-9]{32,64}"),
    ("an Anthropic API key", ("sk-ant-",), r"[\w-]{40,255}"),
    ("an OpenAI API key", ("sk-",), r"(?:(?:proj|svcacct|admin)-[\w-]{40,255}|[A-Za-z0-9]{48})"),
    ("a Google OAuth client secret", ("GOCSPX-",), r"[\w-]{28}"),
    ("a SendGrid API key", ("SG.",), r"[\w-]{22}\.[\w-]{43}"),
    ("an npm token", ("npm_",), r"[A-Za-z0-9]{36}"),
    ("a PyPI token", ("pypi-AgE",), r"[\w-]{50,1000}"),
    ("a Docker Hub token", ("dckr_pat_",), r"[\w-]{27,64}"),
    ("a Hugging Face token", ("hf_",), r"[A-Za-z0-9]{34}"),
    ("a DigitalOcean token", ("dop_v1_",), r"[a-f0-9]{64}"),
    ("a Shopify token", ("shpat_", "shpss_"), r"[a-f0-9]{32}"),
    ("a Vault token", ("hvs.",), r"[\w-]{24,255}"),
    ("an age secret key", ("AGE-SECRET-KEY-1",), r"[A-Z0-9]{58}"),
    ("an Azure storage key", ("AccountKey=",), r"[A-Za-z0-9+/]{86}=="),
)
# The body may be in one string with `\n` escapes, in joined strings, or behind `Proc-Type:` lines.
_KEY_BODY = r"""(?: BLOCK)?-----(?:\\[rn]|[\s"'+,]|[\w-]+: .*){0,80}+([A-Za-z0-9+/]{40}(?:[A-Za-z0-9+/=]|\\[rn])*)"""
_LOGIN = r"""://(?!\(\?)([^\s/:@"'`]{0,100}):([^\s/"'`]{1,200})@([^\s/:?,;"'`)\]@]{1,255})"""


class Credential(NamedTuple):
    issuer: str
    start: int
    end: int


class Login(NamedTuple):
    """The `user:password@host` of a URL. `start` is the password's."""

    user: str
    password: str
    host: str
    start: int


def credentials_in(text: str) -> Iterator[Credential]:
    for issuer, prefixes, rest in _TOKENS:
        for prefix in prefixes:
            for start in occurrences(prefix, text):
                if text[start - 1 : start].isalnum():
                    continue
                if found := re.compile(rest + r"(?![A-Za-z0-9])").match(text, start + len(prefix)):
                    yield Credential(issuer, start, found.end())
    for start in occurrences("PRIVATE KEY", text):
        begins = "-----BEGIN " in text[max(start - 25, 0) : start]
        if begins and (found := re.compile(_KEY_BODY).match(text, start + len("PRIVATE KEY"))):
            yield Credential("a private key", *found.span(1))


def logins_in(text: str) -> Iterator[Login]:
    if "@" in text and "://" in text:
        for found in re.finditer(_LOGIN, text):
            yield Login(found[1], found[2], found[3], found.start(2))


def occurrences(part: str, text: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + len(part))
