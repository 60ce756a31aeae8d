"""Searching for a graph: scores, and the searches that use them."""
