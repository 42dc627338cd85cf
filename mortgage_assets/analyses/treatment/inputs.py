"""What the examination reads outside the warehouse. Nothing heavy is imported."""

from mortgage_assets.sources import inventory
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.step import Step


def extract_hash(home: Home, step: Step, study: str, found: Inventory) -> list[str | None]:
    extract = home.settings.studies[study].treatment.extract
    return [inventory.content_of(home, home.root / extract)] if extract else []
