"""Probabilistic relational models, gene expression, and labels on linked items."""
