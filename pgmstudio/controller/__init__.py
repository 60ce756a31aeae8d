"""Open documents, undo, live inference and long jobs. Uses Qt, but no widgets."""
