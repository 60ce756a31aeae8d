"""What would have been, had something been otherwise (Balke and Pearl 1994).

``question.py`` says which targets can be answered, and ``twin.py`` builds the network of both
worlds, which ``mechanisms.py`` joins. ``answer.py`` then gives it to the engines of inference, to
``abduction.py`` if it has curved equations, or to ``bounds.py`` if tables leave the answer open.
"""
