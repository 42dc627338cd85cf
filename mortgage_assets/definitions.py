"""What Dagster loads: the asset graph for MORTGAGE_HOME, or for ./data."""

from mortgage_assets.defs.graph import definitions
from mortgage_assets.warehouse.home import Home

defs = definitions(Home().root)
