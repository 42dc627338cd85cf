"""The boosted challengers."""
