"""Widgets for result blocks."""
