"""Economic series as FRED publishes them."""

from pathlib import Path

import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources import inventory
from mortgage_assets.sources.inventory import Inventory
from mortgage_assets.sources.reading import archives, cells
from mortgage_assets.sources.reading.member import Member
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.step import Step


def recognize(member: Member, rows: list[list[str]]) -> bool:
    """A FRED download: a date column and one series."""
    for line, row in enumerate(rows[:10], 1):
        if len(row) == 2 and cells.column_key(row[0]) in ("date", "observation_date"):
            named = cells.column_key(row[1]) not in ("value", "")
            member.layout = row[1].upper() if named else Path(member.name.split(" > ")[-1]).stem.upper()
            member.kind, member.columns, member.skip_lines = "macro", ["date", "value"], line
            return True
    return False


def series_hashes(home: Home, step: Step, key: str, found: Inventory) -> list[str]:
    return sorted(member.content for member in found.members if member.kind == "macro" and not member.trouble)


def load_series(home: Home) -> dict[str, pd.Series]:
    """Every series in the home by name, indexed by the first day of each observation's period."""
    found = {}
    for member in inventory.remembered(home).members:
        if member.kind == "macro" and not member.trouble:
            with archives.open_text(Path(member.path), [archives.Layer(*layer) for layer in member.layers]) as stream:
                try:
                    table = pd.read_csv(
                        stream,
                        sep=member.delimiter,
                        decimal=member.decimal,
                        skiprows=member.skip_lines,
                        names=member.columns,
                        na_values=["."],
                    ).dropna()
                    dates = pd.to_datetime(table["date"].str.strip(), format="ISO8601")
                    found[member.layout] = pd.Series(table["value"].astype(float).to_numpy(), dates).sort_index()
                except (ValueError, AttributeError):
                    raise MortgageError(
                        f"{member.name} needs dates such as 2020-01-01 and numbers beside them."
                    ) from None
    return dict(sorted(found.items()))
