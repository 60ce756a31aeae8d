"""``python -m benchmarks [GROUP | GROUP.PART]...`` prints Markdown tables."""

import sys
from importlib import import_module

GROUPS = (
    "inference",
    "equations",
    "learning",
    "structure",
    "default_learner",
    "calibration",
    "undirected",
    "classifiers",
    "jobs",
    "temporal",
    "connectivity",
    "relational",
    "analysis",
    "causal_graphs",
    "effects",
    "fci",
    "ranked",
    "layout",
    "editor",
    "endurance",
)

for choice in sys.argv[1:] or GROUPS:
    group, _, part = choice.partition(".")
    for measure in import_module(f"benchmarks.{group}").PARTS:
        if part in ("", measure.__name__):
            measure()
