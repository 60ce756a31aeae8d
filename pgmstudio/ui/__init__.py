"""The Qt widgets. They change a model only through the controller."""
