import pytest
from hypothesis import given
from hypothesis import strategies as st

from policies.apiserver.quantity import NANOS, nanos, spelt


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("500m", NANOS // 2),
        (0.5, NANOS // 2),
        (".5Gi", 2**29 * NANOS),
        ("1e3", 1000 * NANOS),
        ("1E", 10**18 * NANOS),
        ("0.1n", 1),
        ("-1k", -1000 * NANOS),
        *((text, None) for text in ("", "1K", "1GB", "1gi", "1 Gi", "1.2.3", "one")),
    ],
)
def test_amounts(text, amount):
    assert nanos(text) == amount


@given(st.integers(-(2**80), 2**80), st.booleans())
def test_what_is_spelt_reads_back(amount, binary):
    assert nanos(spelt(amount, binary)) == amount
