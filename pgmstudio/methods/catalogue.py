"""Every method that runs as a long job."""

from pgmstudio.methods.learning import FIT, LEARN, SAMPLE

METHODS = {method.command: method for method in (LEARN, FIT, SAMPLE)}
