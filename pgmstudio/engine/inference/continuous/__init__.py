"""Networks with conditional linear Gaussian variables."""
