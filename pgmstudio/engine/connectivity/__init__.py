"""Networks inferred from many channels: signals, expression levels, trends or votes."""
