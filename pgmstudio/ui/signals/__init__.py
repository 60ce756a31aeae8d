"""The workbench of a network inferred from channels."""
