"""The samples, by what a user may want to do."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Goal:
    """One card of the welcome page: a task, with the samples that show it."""

    title: str
    hint: str
    symbol: str
    #: By file: a short name, and what it shows. The goal itself opens the first.
    samples: Mapping[str, str]
    #: The method that is then run on it.
    command: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    #: Whether the goal opens an empty canvas, and no sample.
    starts_empty: bool = False


GOALS = (
    Goal(
        "Draw a network",
        "Begin with an empty canvas",
        "graph-outline",
        {
            "burglary.json": "Burglary: explaining away",
            "sprinkler.json": "Sprinkler: seeing and doing",
            "student.json": "Student: intelligence, grade and score",
            "asia.json": "Asia: a chest clinic",
            "alarm.json": "ALARM: patient monitoring",
            "crop.json": "Crop: continuous variables",
            "flood_risk.json": "Flood risk: equations and tails",
        },
        starts_empty=True,
    ),
    Goal(
        "Learn from a table",
        "Find the arcs, clusters or tastes in data",
        "table-arrow-right",
        {
            "asia_patients.csv": "Asia patients: a table to learn from",
            "customers.csv": "Customers: a table to cluster",
            "viewers.csv": "Viewers: who watches what, to recommend",
            "shows.csv": "Shows: the features of what they watch",
        },
        "learn",
    ),
    Goal(
        "Estimate an effect",
        "What to adjust for, and what an action does",
        "scale-balance",
        {
            "kidney_stones.json": "Kidney stones: a confounded treatment",
            "kidney_stones.csv": "Kidney patients: a table to estimate from",
            "front_door.json": "Front door: an effect despite a hidden cause",
            "front_door.csv": "Smokers: a table for the front door",
            "riflemen.json": "Riflemen: what would have been",
        },
    ),
    Goal(
        "Classify text",
        "Train, then type a message of your own",
        "tag-outline",
        {"messages.csv": "Messages: text to classify"},
        "classify",
        {"target": "team"},
    ),
    Goal(
        "Signals to network",
        "See which channel drives which",
        "pulse",
        {
            "recording.csv": "Recording: signals to turn into a network",
            "electrodes.csv": "Electrodes: their places and regions",
        },
        "network",
        {"method": "granger"},
    ),
    Goal(
        "Linked tables",
        "Learn across tables without flattening",
        "table-multiple",
        {
            "school": "School: linked tables to learn from",
            "family.json": "Family: blood types, a relational model",
        },
        "learn-relational",
    ),
    Goal(
        "Diagnose and decide",
        "What to check, ask or do next",
        "wrench-outline",
        {
            "printer.json": "Printer: step-by-step troubleshooting",
            "symptoms.json": "Symptom checker: what to ask next",
            "oil.json": "Oil wildcatter: decisions and utilities",
        },
    ),
    Goal(
        "Follow time",
        "Filter, smooth and predict",
        "clock-outline",
        {
            "weather.json": "Weather: a hidden Markov model",
            "machine.json": "Machine: a dynamic network",
            "tracking.json": "Tracking: a Kalman filter",
            "boat.csv": "Boat: noisy positions to track",
        },
    ),
    Goal(
        "Links without direction",
        "Markov networks and chain graphs",
        "vector-line",
        {
            "four_cycle.json": "Four friends: a Markov network",
            "neighbours.json": "Neighbouring fields: a chain graph",
            "segmentation.json": "Segmentation: regions in a noisy picture",
        },
    ),
)
SAMPLE_TITLES = {name: title for goal in GOALS for name, title in goal.samples.items()}
