"""Small causal graphs for the tests of drawing and of the window."""

import pgmstudio as pgm
from pgmstudio import edits
from pgmstudio.engine.model.causality import Causality, Ends
from pgmstudio.engine.model.edits.causality import set_causality


def drawn(links, **roles):
    """Return the bare graph of text such as ``Z>X X>Y X~Y``, where ``~`` is a two-headed arc."""
    model = pgm.BayesianNetwork([tuple(link.split(">")) for link in links.split() if ">" in link])
    for pair in (link.split("~") for link in links.split() if "~" in link):
        for name in pair:
            if name not in model.nodes:
                model = edits.add_variable(model, name)
        model = edits.add_hidden_cause(model, *pair)
    for role, names in roles.items():
        model = edits.set_causal_role(model, names.split(), role)
    return model


def with_every_mark():
    """Return the partial ancestral graph A o-o B o-> C <-> D <-o E, with C -> F."""
    marks = {
        ("A", "B"): Ends("circle", "circle", 0.55),
        ("B", "C"): Ends("circle", "arrow", 0.9),
        ("C", "D"): Ends("arrow", "arrow", 0.7),
        ("E", "D"): Ends("circle", "arrow", 1.0),
        ("C", "F"): Ends("tail", "arrow", 0.8),
    }
    return set_causality(drawn("A>B B>C C~D E>D C>F"), Causality({}, (("C", "D"),), marks))
