"""Dragging nodes within a focus."""

from pgmstudio.controller.selection_edits import shifted
from pgmstudio.ui.canvas.focus import FocusScene
from pgmstudio.ui.canvas.gestures import Move


class Rearrange(Move):
    """Dragging moves the selection in the focus alone, so it is no edit."""

    _first: FocusScene | None = None

    def drag(self) -> None:
        """Move the selection in the focus's stand-in for the model."""
        assert isinstance(self.canvas.scene, FocusScene)
        first = self._first = self._first or self.canvas.scene
        step = self.point - self.start
        moved = shifted(first.model, self.document.selection, step.x(), step.y())
        self.canvas.scene = first.moved(moved)

    def drop(self) -> None:
        """Leave the nodes where they are."""
        scene = self.canvas.scene
        assert isinstance(scene, FocusScene)
        # The preview of a drag has only drafts of its routes.
        self.canvas.scene = FocusScene(scene.source, scene.focus, scene.model)
        self.canvas.content_changed()
