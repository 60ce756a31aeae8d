"""Making a model of any kind ready to be drawn."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from pgmstudio.engine.connectivity import views
from pgmstudio.engine.connectivity.model import Connectivity
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.layout import overlaps
from pgmstudio.engine.layout.projection import project
from pgmstudio.engine.model.base import Model
from pgmstudio.engine.model.network import KINDS, is_network
from pgmstudio.methods.summaries import model_size

_Model = TypeVar("_Model", bound=Model)

#: The other kinds are laid out by their views, each time that they are drawn.
_LAYOUTS_BY_KIND: dict[str, Callable[[Any, Monitor], Model]] = {
    **dict.fromkeys(KINDS, overlaps.without_overlaps),
    Connectivity.kind: views.with_positions,
}


def with_layout(model: _Model, monitor: Monitor) -> _Model:
    """Return the model with its nodes placed and apart, if its kind keeps positions."""
    lay_out = _LAYOUTS_BY_KIND.get(model.kind)
    return cast(_Model, lay_out(model, monitor)) if lay_out else model


def prepare_for_window(model: Model) -> None:
    """Work out, in a worker, what a network remembers and the window would be slow to find."""
    if is_network(model):
        drawing = project(model)
        _ = model.problems, model_size(model), drawing.bounds, drawing.links_by_stroke
        _ = drawing.signs, drawing.marks
        _ = [variable.state_numbers for variable in model.variables]
