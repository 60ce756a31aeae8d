"""The actual and the imagined world of a counterfactual question, side by side."""
