"""FCI: a partial ancestral graph (PAG), which allows for hidden causes but not for selection.

1. The default search gives a DAG. It makes up for hidden causes with extra arcs.
2. ``search`` removes those by the tests in ``evidence``, and asks which triples are colliders.
3. ``rules`` marks the ends of the links, and ``ancestral`` makes the marks fit one graph, a MAG.
4. ``learn`` does this for a table or its resamples, and returns a network without numbers.
"""
