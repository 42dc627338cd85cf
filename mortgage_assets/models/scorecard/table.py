"""The scorecard as a table, and what a modeler should be told about bins set by hand."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from mortgage_assets.models.bins import Bins
from mortgage_assets.models.scorecard import findings
from mortgage_assets.models.scorecard.binning import Binned
from mortgage_assets.warehouse.finding import Finding

Remark = tuple[Finding, dict[str, str]]
"""A kind of finding, and the values for its wording."""


def bad_rates(bins: Bins) -> np.ndarray:
    """Weighted; NaN in a bin without rows."""
    good, bad = bins.weighted_counts
    return np.asarray(bad / np.where(good + bad > 0, good + bad, np.nan))


def rows_of(bins: Bins, points: list[int]) -> pd.DataFrame:
    """A row for each bin. The interval of the bad rate is Clopper and Pearson's, on the effective sample size."""
    rows = np.add(bins.good, bins.bad)
    rate = bad_rates(bins)
    effective_rows = np.array(bins.effective_rows or rows)
    bad, good = rate * effective_rows, (1 - rate) * effective_rows
    edges = np.full((bins.size, 2), np.nan)
    edges[: len(bins.intervals)] = np.reshape(bins.intervals, (-1, 2))
    edges[np.isinf(edges)] = np.nan
    return pd.DataFrame(
        {
            "feature": bins.name,
            "bin": bins.labels,
            "woe": bins.woe,
            "points": points,
            "n": rows,
            "bad": bins.bad,
            "low": edges[:, 0],
            "high": edges[:, 1],
            "closed": [bins.closed if place < len(bins.intervals) else None for place in range(bins.size)],
            "bad_rate": rate,
            "bad_rate_low": np.where(bad == 0, 0, betaincinv(bad, good + 1, 0.025)),
            "bad_rate_high": np.where(good == 0, 1, betaincinv(bad + 1, good, 0.975)),
        }
    )


def remarks_on(binned: Binned) -> list[Remark]:
    remarks = []
    name = binned.feature.name
    if binned.bins.shape == "fixed" and (reversals := _reversals(binned)):
        direction = "rise" if binned.feature.direction > 0 else "fall"
        values = {"feature": name, "direction": direction, "rates": ", and ".join(reversals)}
        remarks.append((findings.BINS_AGAINST_DIRECTION, values))
    if binned.unfound:  # By place, since the category itself may be one person's.
        places = ", ".join(f"entry {place} of group {group}" for group, place in binned.unfound)
        count = "a category" if len(binned.unfound) == 1 else f"{len(binned.unfound)} categories"
        remarks.append((findings.CATEGORY_NOT_FOUND, {"feature": name, "count": count, "places": places}))
    return remarks


def _reversals(binned: Binned) -> list[str]:
    bins = binned.bins
    rates, labels = bad_rates(bins), bins.labels
    filled = np.flatnonzero(~np.isnan(rates[: len(bins.intervals)]))
    return [
        f"from {rates[lower]:.1%} in {labels[lower]} to {rates[upper]:.1%} in {labels[upper]}"
        for lower, upper in pairwise(filled)
        if (rates[upper] - rates[lower]) * binned.feature.direction < 0
    ]
