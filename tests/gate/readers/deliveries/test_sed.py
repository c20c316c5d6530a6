"""The reading of sed is held against the real one."""

import subprocess

import pytest

from gate.readers.deliveries.sed import DelimiterClash, parse_sed, substituted
from tests.support import program

TEXT = "name: web\n  image: example.com/web:1.0\n  tag: ${TAG} {{ TAG }} $TAG <TAG> (a|b) a+b\n"
BASIC = [
    *("s/web/api/", "s/${TAG}/x/g", "s/$TAG/x/", "s/{{ TAG }}/x/", "s/<TAG>/[&]/", "s/(a|b)/x/", "s/a+b/\\&/"),
    *(r"s|\(image: .*\):.*|\1:2|", r"s/example.com\/web/x/", "/image/s/web/x/;s/^name/n/", r"s|a\|b|x|"),
    *(r"s#^\([[:space:]]*\)tag:.*$#\1tag: 2#", r"s/[0-9]\+\.[0-9]\{1,2\}/2/", "s/[^ ]*:1.0/x/", "s/absent/x/"),
]
EXTENDED = [r"s#(image: [^:]+):\S+#\1:2#", r"s/\$\{TAG\}/x/", "s/(web|tag):/x/g", r"s/\(a\|b\)/x/"]


def real(script, *flags):
    return subprocess.run([program("sed"), *flags, script], input=TEXT, capture_output=True, text=True)


@pytest.mark.parametrize("script", BASIC + EXTENDED)
def test_a_substitution_gives_what_sed_gives(script):
    text = TEXT
    for one in parse_sed(script, script in EXTENDED):
        text = substituted(text, one)[0]
    assert text == real(script, *["-E"] * (script in EXTENDED)).stdout


def test_a_delimiter_in_the_value_is_refused():
    script = "s/IMAGE/example.com/shop:1/"
    assert real(script).returncode == 1
    with pytest.raises(DelimiterClash):
        parse_sed(script, False)


@pytest.mark.parametrize(
    "script", ["/web/d", "s/a/b/2", r"s/\(a*\)*b/x/", r"s/a/\U&/", "1,3s/a/b/", "s/[/x/", r"s/a/\1/"]
)
def test_anything_else_is_unknown(script):
    assert parse_sed(script, False) is None
