"""The digits of percentages, of single numbers and of columns."""

import numpy as np
import pytest

from pgmstudio.engine.core import formatting
from pgmstudio.engine.core.column_format import ColumnFormat
from pgmstudio.engine.core.formatting import DIGITS, number_text, percent
from pgmstudio.methods.number_figures import figure_text


@pytest.mark.parametrize(
    ("probability", "text"),
    [
        (0, "0%"),
        (1, "100%"),
        (0.5, "50%"),
        (0.123456, "12.3%"),
        (6e-4, "0.06%"),
        (3e-5, "0.003%"),
        (0.99997, "99.997%"),
        (1e-12, "1e-10%"),
        (1 - 1e-12, ">99.9999%"),
    ],
)
def test_a_percentage_tells_rare_from_impossible(probability, text):
    assert percent(probability) == text


def test_a_mean_that_is_only_a_rounding_error_reads_0():
    assert figure_text(-2.85e-16, 4, spread=1.5) == "0"
    assert figure_text(-2.85e-16, 4, spread=1e-15) == "-2.85e-16"


def test_an_approximation_claims_no_rare_digits():
    assert [percent(p, exact=False) for p in (3e-5, 0.99997)] == ["0%", "100%"]


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ([0.78, 1327.68, -2.85e-16], ["0.78", "1,327.68", "0.00"]),
        ([1200.0, 3.0, 1e6], ["1,200", "3", "1,000,000"]),
        ([0.123456, 0.5, 3e-7, 0.99997], ["0.1235", "0.5000", "3e-7", "0.99997"]),
        ([0.7812, 1327680.3], ["0.781", "1,327,680"]),
        ([0.123456, 1 - 1e-9], ["0.1235", ">0.9999"]),
        ([-12345.6781, -12345.9123], ["-12,345.678", "-12,345.912"]),
        ([1e-30, 0.03], ["1e-30", "0.03"]),
        ([2e-13, -4e-13], ["2e-13", "-4e-13"]),
        ([-np.inf, 1e20, 2.5], ["-inf", "1e+20", "2.5"]),
    ],
)
def test_a_column_shares_the_decimals_that_it_needs(numbers, texts):
    shared = ColumnFormat.of(numbers)
    assert [shared.text(number) for number in numbers] == texts


@pytest.mark.parametrize("digits", DIGITS)
def test_no_number_is_shown_far_from_its_value(digits, monkeypatch):
    monkeypatch.setattr(formatting, "_digits", digits)
    rng = np.random.default_rng(0)
    for _ in range(100):
        numbers = (rng.choice([-1, 1], 4) * 10 ** rng.uniform(-5, 6, 4)).tolist()
        shared = ColumnFormat.of(numbers)
        for number in numbers:
            for text in (shared.text(number), number_text(number)):
                assert float(text.replace(",", "")) == pytest.approx(number, rel=0.05)
    assert percent(1 / 3) == f"{100 / 3:.{digits - 3}f}%"
