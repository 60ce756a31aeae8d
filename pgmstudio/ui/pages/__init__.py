"""What a tab shows."""
