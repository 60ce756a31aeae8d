"""Conditional probability distributions: one module per type."""

from pgmstudio.engine.model.cpds.base import CPD
from pgmstudio.engine.model.cpds.table import TableCPD

__all__ = ["CPD", "TableCPD"]
