"""The points table."""
