"""Structure learning: scores, and the searches that use them.

``learn.learn_structure`` takes a table to a network in four steps:

1. ``from_table`` makes a ``Problem``: the rows as arrays, the score, and the arcs that the user's
   knowledge (``constraints``) allows.
2. ``scorer`` lays the problem out for compiled code, and ``scores`` scores families with it. The
   formulas are in ``score_kernels``, and ``scores`` says how to add one.
3. ``dispatch`` runs one search, each of which has a file. ``structural_em`` repeats the search
   where values are missing, and ``bootstrap`` sums up searches of resampled rows. ``pc`` uses
   tests of independence in place of a score, and ``fci`` uses them after one.
4. ``to_network`` fits CPDs to the graph that was found.

The default score has more to it, which is in ``mixed``: its search wraps step 3, and its fit takes
the place of step 4. ``dependent_rows`` prepares a table with a time or a group for it.
``arc_effects`` measures each arc of the finished network.

In between, a variable is its position in ``Problem.variables``, and a graph is ``Parents``.
"""
