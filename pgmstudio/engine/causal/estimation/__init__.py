"""Estimating an effect from a table, once a graph has said which columns play which part.

``estimate.py`` drives it. ``sample.py`` makes arrays of a ``design.py``, and ``cases.py`` says how
much each row counts. ``terms.py`` chooses the terms of each ``regression.py``, which ``models.py``
fits to a treatment's levels. The estimators are in ``levels.py``, ``dose.py``, ``front_door.py``
and ``instrument.py``, and ``diagnostics.py`` checks them.
"""
