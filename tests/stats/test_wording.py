import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.stats import wording


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((None,), "no estimate"),
        ((0.0012, (0.0004, 0.002)), "+0.0012 [+0.0004, +0.0020]"),
        ((0.001, (0.00003, 0.002)), "+0.0010 [+3e-05, +0.0020]"),
        ((-0.0002, (-0.2, 0.2), "nats"), "-0.0002 [-0.200, +0.200] nats"),
        ((-3e-17, (-0.2, 0.2)), "0.000 [-0.200, +0.200]"),
        ((99.65, (72.9, 100.0), "%"), "99.7% [72.9%, 100.0%]"),
        ((1200, None, "rows"), "1,200 rows"),
    ],
)
def test_a_number_with_its_interval_and_unit(numbers, text):
    assert wording.with_unit(*numbers) == text


@given(st.floats(-1e6, 1e6), st.sampled_from([None, "%"]))
def test_rounding_neither_flips_nor_hides_a_sign(number, unit):
    (text,) = wording.alike([number], unit)
    printed = float(text.removesuffix("%"))
    assert (printed > 0, printed < 0) == (number > 0, number < 0)


def test_ordinals():
    numbers = (1, 2, 3, 4, 11, 12, 22, 113, 1001)
    assert " ".join(map(wording.ordinal, numbers)) == "1st 2nd 3rd 4th 11th 12th 22nd 113th 1,001st"
