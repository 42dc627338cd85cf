"""From bytes to typed cells, whatever the source."""
