"""Economic series as FRED publishes them."""

from pathlib import Path

import pandas as pd

from mortgage_assets.errors import MortgageError
from mortgage_assets.sources import inventory
from mortgage_assets.sources.reading import archives
from mortgage_assets.warehouse.home import Home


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
