"""The headless engine: models, inference, learning and files. Never imports Qt."""
