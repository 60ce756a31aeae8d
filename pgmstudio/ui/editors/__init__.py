"""Editors for a variable and its CPD."""
