"""The rows and columns behind a study."""
