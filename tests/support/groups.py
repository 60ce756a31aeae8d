"""A small network with nested groups, and a check of how groups are drawn."""

from pgmstudio.engine.layout.drawing import Drawing
from pgmstudio.engine.layout.groups import group_of, grouped
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.layout.separation import close_pairs
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.network import BayesianNetwork

PLACES = {"Rain": (0, 0), "Sun": (220, 0), "Crop": (110, 160), "Price": (600, 0)}


def farm():
    """Farm holds Crop and Weather, which holds Rain and Sun. Price and Profit are in no group."""
    model = BayesianNetwork()
    for name, position in {**PLACES, "Profit": (600, 200)}.items():
        model = edits.add_variable(model, name, position=position)
    for arc in ["Rain Sun", "Rain Crop", "Sun Crop", "Crop Profit", "Price Profit"]:
        model = edits.add_arc(model, *arc.split())
    model = edits.add_group(model, "Farm", ["Rain", "Sun", "Crop"])
    return edits.add_group(model, "Weather", ["Rain", "Sun"])


def check_apart(model):
    """Assert that nothing on the canvas overlaps, but for frames and what they hold."""
    groups = model.diagram.groups
    drawing = grouped(model, project(model))
    frames = drawing.frame_boxes if groups else []
    around = [groups.path(group_of(name)) or groups.around(name) for name in drawing.names]
    around += [groups.path(frame.name) for frame in frames]
    everything = Drawing((*drawing.boxes, *frames))
    for pair in close_pairs(everything.centres, everything.sizes).tolist():
        names = [everything.names[i] for i in pair]
        assert any(
            outer >= len(drawing.boxes) and everything.names[outer] in around[inner]
            for outer, inner in (pair, pair[::-1])
        ), names
