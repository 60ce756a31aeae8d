"""The catalogue: what each method needs, its options and its result blocks. No Qt."""
