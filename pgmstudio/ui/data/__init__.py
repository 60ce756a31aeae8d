"""The parts of a table's tab."""
