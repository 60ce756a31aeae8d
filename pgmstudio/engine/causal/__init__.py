"""Causal questions: what to adjust for, how large an effect is, and what would have been."""
