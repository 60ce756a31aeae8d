"""The tab of an open model."""

from pgmstudio.controller.document import Document
from pgmstudio.engine.model import edits
from pgmstudio.methods.summaries import model_size
from pgmstudio.ui.canvas.view import Canvas
from pgmstudio.ui.pages.base import Page
from pgmstudio.ui.widgets import column


class ModelPage(Page):
    symbol = "graph-outline"

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.item = self.document = document
        self.canvas = Canvas(document)
        self.canvas.arc_drawn.connect(self.add_arc)
        self.banner = self.canvas.banner
        self.setLayout(column(self.canvas))
        self.setFocusProxy(self.canvas)

    def say(self, text: str, role: str = "", fleeting: bool = False) -> None:
        self.canvas.say(text, role, fleeting)

    def size_text(self) -> str:
        return model_size(self.document.model)

    def add_arc(self, parent: str, child: str) -> None:
        self.document.edit(f"Add {parent} → {child}", edits.add_arc, parent, child)
