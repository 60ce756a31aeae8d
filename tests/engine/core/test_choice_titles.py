"""The titles under which forms list the choices of options."""

from pgmstudio.engine.core.options import Options, option_fields
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.methods.catalogue import METHODS


def descendants(options):
    for child in options.__subclasses__():
        yield child
        yield from descendants(child)


def test_every_choice_of_every_option_has_a_title_of_its_own():
    declared = {method.options for method in METHODS.values()} | set(descendants(Options))
    fields = [field for options in declared for field in option_fields(options) if field.choices]
    assert len(fields) > 50
    for field in fields:
        titles = list(field.choice_titles.values())
        assert len(set(titles)) == len(field.choices), field.name
        assert all(title[0].isupper() for title in titles), field.name


def test_a_form_describes_choices_by_title_and_leaves_ordinary_words():
    fields = {field.name: field for field in option_fields(LearnOptions)}
    assert fields["method"].choice_titles["hill-climb"] == "Hill climbing"
    assert "“Bayesian (K2)”" in fields["score"].form_description
    assert "k2" in fields["score"].description
