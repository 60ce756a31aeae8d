"""The Analyse menu: evidence and queries."""

from pgmstudio.ui.commands import Command, Menu, has_model, has_nodes

MENU = Menu(
    "&Analyse",
    (
        Command(
            "finding",
            "Enter a &finding…",
            lambda w: w.docks.evidence.add_finding(),
            "Ctrl+E",
            "plus",
            has_nodes,
        ),
        Command(
            "retract_all",
            "&Retract all findings",
            lambda w: w.docks.evidence.retract_all(),
            "Ctrl+R",
            "eraser",
            lambda w: has_model(w) and w.document.model.evidence,
        ),
    ),
)
