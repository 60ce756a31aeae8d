"""Tables: reading them as people save them, typing their columns, and binning."""
