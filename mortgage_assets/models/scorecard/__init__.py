"""The points scorecard."""
