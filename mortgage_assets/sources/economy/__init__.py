"""Economic series."""
