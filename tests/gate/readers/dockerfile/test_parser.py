"""The parser against BuildKit's own, which the `dockerfile` package wraps."""

import dockerfile as buildkit
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.readers.dockerfile.parser import Refused, parse
from policies.model.source import Location, Text


def ours(text):
    try:
        parsed = parse(Text(text, Location("Dockerfile")))
    except Refused:
        return None
    return [
        (
            line.keyword,
            line.at.line,
            tuple(flag.text for flag in line.flags),
            tuple(word.text for word in (line.trigger or line).args),
            tuple((heredoc.name, heredoc.body.value) for heredoc in (line.trigger or line).heredocs),
        )
        for line in parsed.instructions
    ]


def buildkits(text):
    try:
        parsed = buildkit.parse_string(text)
    except buildkit.GoParseError:
        return None
    return [
        (
            line.cmd.upper(),
            line.start_line,
            line.flags,
            line.value,
            tuple((heredoc.name, heredoc.content) for heredoc in line.heredocs),
        )
        for line in parsed
    ]


TAKEN = [
    "from --platform=$BUILDPLATFORM golang:1.23 as build",
    "  RUN\tmake   all  ",
    "RUN one \\\n  # a comment\n\n  && two \\  \n  && three\nUSER app",
    "RUN echo 'a # b' # not a comment",
    "RUN ends in a continuation \\",
    "RUN --mount=type=cache,target=/root/.cache \\\n  --network=none pip install .",
    'RUN --mount="type=bind,target=/a b" ls',
    "RUN -- --not-a-flag",
    'CMD ["a", "b \\"c\\"", "\\u00e9"]',
    "CMD ['single', 'quotes']",
    'CMD ["unclosed"',
    'CMD ["trailing",]',
    "CMD []",
    'ENTRYPOINT [ "a" ,\\\n "b" ]',
    'COPY --chown=1:1 --link ["a b", "/c d/"]',
    "ADD a  b\t/c/",
    "ENV NAME the rest of the line",
    "ENV A=1 B=\"two words\" C=a\\ b D='x=y' E=",
    'LABEL "a b"="c" \\\n  d=e',
    'ARG A B=1 C="x y"',
    "EXPOSE 80 443/udp",
    'VOLUME ["/a", "/b"]\nVOLUME /a /b',
    'HEALTHCHECK --interval=5s CMD ["curl", "localhost"]\nHEALTHCHECK CMD curl -f localhost\nHEALTHCHECK NONE',
    "ONBUILD COPY . /app",
    "WORKDIR /a b",
    "RUN <<EOF\n# kept\n\necho $A \\\nEOF\nUSER app",
    "RUN python3 <<'PY' && cat <<TXT\nprint(1)\nPY\ntext\nTXT",
    'COPY <<"a.conf" /etc/\nx\na.conf',
    "RUN echo '<<EOF'\nUSER app",
    "RUN cat <<<word\nUSER app",
    "CMD cat <<EOF\nUSER app",
    "# escape=`\nCOPY a C:\\b\\\nRUN one `\n two",
    "# a comment first\n# escape=`\nRUN one \\\n two",
    "RUN a\r\nRUN b \\\r\n c\r\n",
]
REFUSED = [
    "",
    "# only a comment\n",
    "ENV NAME",
    "ENV A=1 B",
    "LABEL a=b # comment",
    'CMD ["a", 1]',
    "RUN <<EOF\nnever ends\n EOF",
    "# escape=x\nFROM a",
    "# escape=`\n# escape=`\nFROM a",
]


@pytest.mark.parametrize("text", TAKEN)
def test_reads_what_buildkit_reads(text):
    assert ours(text) == buildkits(text) is not None


@pytest.mark.parametrize("text", REFUSED)
def test_refuses_what_buildkit_refuses(text):
    assert (ours(text), buildkits(text)) == (None, None)


_PIECES = ["a", "b=c", " ", " ", "\t", '"', "'", "=", "[", "]", ",", '"x"', "#", "$A", " \\\n", "\\\n# c\n", "--f=1"]


@given(st.sampled_from(["RUN", "CMD", "COPY", "ENV", "ARG", "EXPOSE", "USER"]), st.lists(st.sampled_from(_PIECES)))
def test_agrees_on_any_arguments(keyword, pieces):
    text = f"{keyword} {''.join(pieces)}\n"
    assert ours(text) == buildkits(text)


def test_a_word_after_a_continuation_keeps_its_place():
    [line] = parse(Text("ENV A=1 \\\n  # why\n    B=two\n", Location("Dockerfile"))).instructions
    assert [(word.text, word.at.line, word.at.column) for word in line.args[2:]] == [("B", 3, 5), ("two", 3, 7)]
