from itertools import permutations

import pytest

from pgmstudio import StudioError
from pgmstudio.engine.causal.estimation.design import default_contrast, default_state, find_label


@pytest.mark.parametrize(
    "rising",
    [
        ("no", "yes"),
        ("False", "True"),
        ("0", "1"),
        ("2", "10"),
        ("low", "high"),
        ("placebo", "drug"),
        ("untreated", "treated"),
        ("control", "active"),
        ("absent", "present"),
        ("A", "B"),
        ("low", "medium", "high"),
        ("placebo", "aspirin", "ibuprofen"),
        ("blue", "green", "red"),
    ],
)
def test_the_highest_label_is_compared_with_the_reference_in_any_order(rising):
    for labels in permutations(rising):
        assert default_contrast(labels) == (rising[-1], rising[0])
        assert default_state(labels) == rising[-1]


@pytest.mark.parametrize(
    ("labels", "setting", "label"),
    [
        (("0", "1"), 1.0, "1"),
        (("0", "1"), "1.0", "1"),
        (("0", "1"), True, "1"),
        (("No", "Yes"), "yes", "Yes"),
        (("No", "Yes"), 0, "No"),
        (("a", "A"), "A", "A"),
    ],
)
def test_a_setting_may_be_typed_as_text_or_not(labels, setting, label):
    assert find_label("T", labels, setting) == label


def test_an_unknown_label_is_refused():
    with pytest.raises(StudioError, match="T has no label"):
        find_label("T", ("no", "yes"), "maybe")
