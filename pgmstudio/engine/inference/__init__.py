"""Exact and approximate inference, all on one factor graph."""
