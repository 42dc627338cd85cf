"""Which products are screened apart, and their estimates combined into wider ones."""

from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import numpy as np
from scipy.special import ndtr

from mortgage_assets.analyses.treatment.adjusted import FILES_PER_GAP
from mortgage_assets.analyses.treatment.measures import ALL_PRODUCTS, Gap, Tally
from mortgage_assets.sources.lending import Product

OTHER_PRODUCTS = "other products"


@dataclass(frozen=True)
class Screened:
    """Rows that share one regression."""

    name: str
    products: list[str]
    kinds: tuple[str, ...] = ()


def screened_apart(products: list[Product], least_rows: int) -> list[Screened]:
    """Each product that has enough rows, and then all the others together."""
    large = [Screened(p.name, [p.name], p.kinds) for p in products if p.rows >= least_rows]
    small = [product.name for product in products if product.rows < least_rows]
    if not large or len(products) == 1:
        return [Screened(ALL_PRODUCTS, [product.name for product in products])]
    return [*large, Screened(OTHER_PRODUCTS, small)] if small else large


def with_rollups(gaps: list[Gap], screened: list[Screened]) -> list[Gap]:
    """Add each gap over all products, and over each loan type and purpose that spans several.

    A practice that runs through several products could be too faint to show in any one of them.
    """
    if len(screened) == 1:
        return gaps
    by_kind = defaultdict(list)
    for part in screened:
        for kind in part.kinds:
            by_kind[kind].append(part.name)
    apart = sum(part.name != OTHER_PRODUCTS for part in screened)
    rollups = {f"{kind} products": names for kind, names in by_kind.items() if 1 < len(names) < apart}
    alike = defaultdict(list)
    for gap in gaps:
        alike[gap.measure, gap.attribute, gap.group].append(gap)
    combined = []
    for parts in alike.values():
        combined.append(_combine(ALL_PRODUCTS, parts))
        for name, members in rollups.items():
            chosen = [gap for gap in parts if gap.product in members]
            if sum(gap.is_estimated for gap in chosen) > 1:
                combined.append(_combine(name, chosen))
    return combined + gaps


def _combine(product: str, parts: list[Gap]) -> Gap:
    """A fixed-effect meta-analysis. The products share no rows, so their estimates are independent."""
    gap = replace(
        parts[0],
        product=product,
        own=sum((part.own for part in parts), Tally()),
        of_control=sum((part.of_control for part in parts), Tally()),
        is_rollup=True,
    )
    estimated = [part for part in parts if part.is_estimated and part.precision > 0]
    if not estimated:
        return replace(gap, estimate=np.nan, p_value=np.nan)
    by_precision = np.array([part.precision for part in estimated])
    by_precision /= by_precision.sum()
    by_size = np.array([part.own.weight for part in estimated])
    by_size /= by_size.sum()
    for_differences = by_size if gap.measure.unit == "odds" else by_precision
    gap.estimate = float(by_precision @ [part.estimate for part in estimated])
    gap.error = float(np.linalg.norm(by_precision * [part.error for part in estimated]))
    gap.p_value = float(2 * ndtr(-abs(gap.estimate) / gap.error)) if len(estimated) > 1 else estimated[0].p_value
    gap.weighted_estimate = float(by_precision @ [part.weighted_estimate for part in estimated])
    gap.difference = float(for_differences @ [part.difference for part in estimated])
    gap.difference_error = float(np.linalg.norm(for_differences * [part.difference_error for part in estimated]))
    gap.dollars = float(by_size @ [part.dollars for part in estimated])
    labels = dict.fromkeys(label for part in estimated for label in part.explained)
    gap.explained = {label: float(by_size @ [part.explained.get(label, 0) for part in estimated]) for label in labels}
    in_turn = chain.from_iterable(zip_longest(*(part.files for part in estimated)))
    gap.files = [key for key in in_turn if key is not None][:FILES_PER_GAP]
    return gap
