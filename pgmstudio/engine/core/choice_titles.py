"""What forms call the choices of options. Flags, Python and settings use the values."""

_YES_OR_NO = {"yes": "Yes", "no": "No"}
_ROWS_OR_COLUMNS = {"rows": "Rows", "columns": "Columns"}

#: For the name of each option, the title of each of its values but ``auto``.
_TITLES: dict[str, dict[str, str]] = {
    "method": {
        "exact": "Exact",
        # Inference.
        "junction-tree": "Junction tree",
        "variable-elimination": "Variable elimination",
        "belief-propagation": "Loopy belief propagation",
        "rejection": "Rejection sampling",
        "likelihood-weighting": "Likelihood weighting",
        "importance": "Importance sampling",
        "gibbs": "Gibbs sampling",
        "particles": "Particle filter",
        # Parameters.
        "bayes": "Bayesian estimate",
        "mle": "Maximum likelihood",
        # Structure.
        "hill-climb": "Hill climbing",
        "tabu": "Tabu search",
        "anneal": "Simulated annealing",
        "order": "Search over orders",
        "sparse-candidate": "Sparse candidate",
        "chow-liu": "Chow-Liu tree",
        "pc": "PC (independence tests)",
        "neighbourhood": "Neighbourhood selection",
        "fci": "FCI (hidden causes)",
        # Classifiers.
        "calibrated": "Calibrated classifier",
        "naive-bayes": "Naive Bayes",
        "tan": "Tree-augmented naive Bayes",
        "network": "Bayesian network",
        "chain": "Markov chain",
        "hmm": "Hidden Markov model",
        # Signals.
        "xcorr": "Cross-correlation",
        "coherence": "Coherence",
        "granger": "Granger causality",
        "glasso": "Graphical lasso",
        "keller": "KELLER (changing links)",
        "state-space": "State-space model",
        # Templates.
        "grid": "Plain grid",
        "ising": "Ising model",
        "potts": "Potts model",
        # Effects.
        "doubly-robust": "Doubly robust",
        "regression": "Regression",
        "weighting": "Inverse probability weighting",
        "front-door": "Front-door adjustment",
        "instrument": "Instrumental variable",
    },
    "agreement": {"either": "Either end", "both": "Both ends"},
    "algorithm": {
        "closed-form": "Closed form",
        "ipf": "Iterative proportional fitting",
        "lbfgs": "Gradient ascent (L-BFGS)",
        "pseudo-likelihood": "Pseudo-likelihood",
    },
    "artefacts": {"blank": "Treat as missing", "keep": "Keep"},
    "binary": _YES_OR_NO,
    "binning": {
        "quantile": "Equal counts",
        "width": "Equal widths",
        "mdl": "By the target (MDL)",
        "hartemink": "Keep most information (Hartemink)",
    },
    "blanks": {"em": "Expectation maximisation (EM)", "available": "Available cases"},
    "centre": _YES_OR_NO,
    "copies": {"none": "None"},
    "criterion": {
        "bic": "BIC",
        "aic": "AIC",
        "gaps": "Gaps between groups",
        "held-out": "Held-out likelihood",
    },
    "decimal": {"point": "Point (1.5)", "comma": "Comma (1,5)"},
    "directed": _YES_OR_NO,
    "emissions": {"categorical": "Categorical", "gaussian": "Gaussian"},
    "estimator": {"regression": "Regression", "model": "The model's own weights"},
    "genes_in": _ROWS_OR_COLUMNS,
    "header": _YES_OR_NO,
    "hidden": {"model": "The model", "random": "Random starts"},
    "leading_zeros": {"codes": "Codes (007)", "numbers": "Numbers (7)"},
    "letter_case": {"keep": "Keep apart"},
    "log": _YES_OR_NO,
    "maximise": {"greedy": "Greedy search", "exact": "Exact"},
    "measure": {"discrepancy": "Discrepancy", "shielding": "Shielding", "score": "Score"},
    "mode": {"smooth": "Smooth", "filter": "Filter"},
    "noise": {"diagonal": "Independent", "full": "Correlated"},
    "numbers": {"gaussian": "Gaussian", "bins": "Bins"},
    "population": {
        "everyone": "Everyone",
        "treated": "The treated",
        "untreated": "The untreated",
        "overlap": "Where the groups overlap",
    },
    "prior": {
        "bdeu": "Uniform (BDeu)",
        "k2": "Add one (K2)",
        "model": "The model's tables",
        "experience": "The model's tables, by experience",
    },
    "ranks": _YES_OR_NO,
    "rule": {"or": "Either end", "and": "Both ends"},
    "score": {
        "bic": "BIC",
        "mdl": "Description length (MDL)",
        "aic": "AIC",
        "bdeu": "Bayesian (BDeu)",
        "k2": "Bayesian (K2)",
        "gaussian-bic": "Gaussian BIC",
        "bge": "Bayesian Gaussian (BGe)",
        "cg-bic": "Conditional Gaussian BIC",
    },
    "select": {
        "ebic": "Extended BIC",
        "cv": "Cross-validation",
        "banerjee": "Banerjee's formula",
        "shrinkage": "Shrunken partial correlation",
    },
    "separator": {
        "comma": "Comma",
        "semicolon": "Semicolon",
        "tab": "Tab",
        "pipe": "Vertical bar",
        "space": "Space",
        "lines": "None (plain text)",
    },
    "symbols": {
        "cells": "Cells",
        "letters": "Letters",
        "characters": "Characters",
        "words": "Words",
    },
    "taper": {"hann": "Hann window", "multitaper": "Multitaper", "none": "None"},
    "test": {
        "prewhitened": "Prewhitened",
        "analytic": "Analytic",
        "bootstrap": "Bootstrap",
        "g": "G-test",
        "chi-square": "Chi-square",
        "fisher-z": "Fisher's z",
    },
    "transform": {
        "none": "None",
        "log": "Logarithm",
        "difference": "Differences",
        "reference": "Average reference",
    },
    "variables_in": _ROWS_OR_COLUMNS,
    "words": {"multinomial": "Multinomial", "bernoulli": "Bernoulli", "counts": "Word counts"},
}


def choice_title(option: str, value: str) -> str:
    """Return what a form calls one value of an option, such as ``Hill climbing``."""
    return "Automatic" if value == "auto" else _TITLES[option][value]
