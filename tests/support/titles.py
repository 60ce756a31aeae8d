"""A network as other tools write one: its names are numbers, and its titles have the meaning."""

import pgmstudio as pgm
from pgmstudio import edits


def titled_asia():
    """Return the chest clinic, with the variables Node1 to Node8."""
    model = edits.set_evidence(pgm.load(pgm.SAMPLES / "asia.json"), {})
    titles = ["Visit to Asia", "Smoker", "Tuberculosis", "Lung cancer", "Bronchitis"]
    titles += ["Either, or both", "X-ray", "Dyspnée"]
    for number, (name, title) in enumerate(zip(list(model.nodes), titles, strict=True), 1):
        model = edits.rename_variable(edits.set_title(model, name, title), name, f"Node{number}")
    return model
