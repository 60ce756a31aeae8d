"""Plots. The only place for pyqtgraph, which is slow to import: load these modules late."""
