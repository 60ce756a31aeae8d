import pytest

from pgmstudio.engine.model.causality import Ends
from pgmstudio.engine.model.marks import explain_link, link_symbol


@pytest.mark.parametrize(
    ("ends", "symbol", "words"),
    [
        (Ends("tail", "arrow"), "->", "{x} is a cause of B"),
        (Ends("circle", "arrow"), "o->", "B is no cause of {x}"),
        (Ends("arrow", "arrow"), "<->", "Neither of {x} and B"),
        (Ends("circle", "circle"), "o-o", "the data do not say"),
    ],
)
def test_each_kind_of_link_has_a_symbol_and_a_sentence(ends, symbol, words):
    assert link_symbol(ends) == symbol
    assert words in explain_link("{x}", "B", ends)
