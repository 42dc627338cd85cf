"""The portfolios that the user has asked for, and their files. Nothing heavy is imported."""

from mortgage_assets.sources.inventory import Inventory, content_of
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.step import Step


def portfolio_names(home: Home) -> list[str]:
    return sorted(home.settings.loss.portfolios)


def scenario_hashes(home: Home, step: Step, key: str, found: Inventory) -> list[str | None]:
    return [content_of(home, home.root / name) for name in home.settings.loss.portfolios[key].scenarios]


def tape_hash(home: Home, step: Step, key: str, found: Inventory) -> list[str | None]:
    tape = home.settings.loss.portfolios[key].tape
    return [content_of(home, home.root / tape)] if tape else []
