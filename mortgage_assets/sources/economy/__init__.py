"""Economic series."""

from mortgage_assets.sources.interface import Source

SOURCES = (Source("economy", "Economic series", recognize="mortgage_assets.sources.economy.series:recognize"),)
