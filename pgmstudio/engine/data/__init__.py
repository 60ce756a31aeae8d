"""Tables: reading them as people save them, typing their columns, and binning.

polars takes a fifth of a second to import. The modules that the window needs at launch import it
only when a table is really made.
"""
