"""What each feature looked like in training: its range, its categories and frozen bins to measure drift on."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mortgage_assets.models.scorecard.binning import Bins, factorize
from mortgage_assets.studies.features import Feature


@dataclass
class Profile:
    name: str
    typical: float | str | None
    """The median, or the commonest category."""
    has_missing: bool
    low: float | None = None
    high: float | None = None
    edges: list[float] = field(default_factory=list)
    categories: list[str] | None = None
    """Commonest first."""
    counts: list[int] = field(default_factory=list)

    @property
    def bins(self) -> Bins:
        """Deciles, or the 19 commonest categories and the rest."""
        if self.categories is None:
            return Bins(self.name, "frozen", self.edges)
        return Bins(self.name, "frozen", groups=[*([text] for text in self.categories[:19]), self.categories[19:]])

    def count(self, column: pd.Series) -> np.ndarray:
        bins = self.bins
        return np.bincount(bins.locate(column), minlength=bins.missing + 1 + (self.categories is not None))

    def flags(self, column: pd.Series) -> dict[str, np.ndarray]:
        """Where a value is unlike any in training, by kind."""
        found = {"missing_unseen": column.isna().to_numpy() & (not self.has_missing)}
        if self.categories is not None:
            return found | {"unseen_category": self.bins.locate(column) > self.bins.missing}
        values = column.to_numpy(float)
        return found | {"out_of_range": (values < (self.low or 0)) | (values > (self.high or 0))}


def profile(feature: Feature, column: pd.Series) -> Profile:
    found = Profile(feature.name, None, bool(column.hasnans))
    if feature.kind == "category":
        codes, texts = factorize(column)
        sizes = np.bincount(codes[codes >= 0], minlength=len(texts))
        found.categories = [texts[i] for i in sorted(np.flatnonzero(sizes), key=lambda i: (-sizes[i], texts[i]))]
        found.typical = next(iter(found.categories), None)
    elif len(known := np.sort(column.dropna().to_numpy(float))):
        deciles = known[np.arange(1, 10) * len(known) // 10]
        found.low, found.typical, found.high = float(known[0]), float(deciles[4]), float(known[-1])
        # A heap of ties at the bottom gets a bin of its own.
        edges = np.unique(
            np.where(deciles > known[0], deciles, known[np.searchsorted(known, known[0], "right") % len(known)])
        )
        found.edges = edges.tolist()
    found.counts = found.count(column).tolist()
    return found
