"""A lender's share of business in each kind of tract, and from each group of applicants, against its peers'."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from mortgage_assets.analyses.treatment.measures import Comparison
from mortgage_assets.errors import UsageError
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.lending import Market
from mortgage_assets.stats.rates import fisher_p

LEAST_MARKET_ROWS = 30
LEAST_PEERS = 2
PEER_VOLUME_RATIO = 2
"""Examiners' usual peers have from half to twice the lender's volume in the market."""
ALL_MARKETS = "all markets"
SIMILAR = "half to twice its volume"
EVERY_OTHER = "all other lenders"
CHOSEN = "chosen in the settings"
_CELL = ["market", "basis", "segment"]


@dataclass(kw_only=True)
class PeerGap(Comparison):
    lender: str
    market: str
    basis: str
    segment: str
    n: int
    inside: int
    peers: int
    peer_group: str
    peer_share: float
    market_share: float
    """That of all other lenders, which shows when the peers are themselves unusual."""

    @property
    def share(self) -> float:
        return self.inside / self.n

    @property
    def shortfall(self) -> float:
        """How many more applications or loans the peers' share would mean."""
        return self.n * self.peer_share - self.inside


def peer_gaps(market: Market, settings: TreatmentSettings) -> list[PeerGap]:
    """Compare the examined lender, or else every lender, in each market where it has enough business."""
    counts = market.counts
    chosen = [lei.strip().upper() for lei in settings.peers]
    if unknown := sorted(set(chosen) - set(counts["lender"])):
        raise UsageError(f"'treatment.peers' names {', '.join(unknown)}, of which the {market.scope} have none here.")
    found = _with_peers(counts, market.lender, chosen)
    found = found[(found["peer_n"] >= LEAST_MARKET_ROWS) & (found["peer_inside"] > 0)]
    found["peer_share"] = found["peer_inside"] / found["peer_n"]
    sizable = found[found["n"] >= LEAST_MARKET_ROWS]
    sizable["p_value"] = fisher_p(sizable["inside"], sizable["n"], sizable["peer_inside"], sizable["peer_n"])
    records = sizable.drop(columns=["volume", "peer_n", "peer_inside"]).to_dict("records")
    gaps = [PeerGap(**record) for record in records]  # type: ignore[misc]
    if market.lender:
        by_segment = [rows for _, rows in found.groupby(["basis", "segment"]) if len(rows) > 1]
        gaps += [_over_markets(rows) for rows in by_segment if rows["n"].sum() >= LEAST_MARKET_ROWS]
    for gap in gaps:
        gap.is_material = gap.share < settings.material_peer_ratio * gap.peer_share
    return gaps


def _with_peers(counts: pd.DataFrame, lender: str | None, chosen: list[str]) -> pd.DataFrame:
    """The screened lenders' counts, with the sums over each one's peers and over all others in the same market."""
    is_screened = (counts["lender"] == lender if lender else counts["n"] >= LEAST_MARKET_ROWS).to_numpy()
    is_chosen = counts["lender"].isin(chosen).to_numpy()
    volumes, sizes, insides = (counts[name].to_numpy() for name in ("volume", "n", "inside"))
    # A nation has ten million counts, of which few are screened, so results are kept for those alone.
    screened = np.flatnonzero(is_screened)
    of_peers, of_others = np.zeros((2, len(screened), 3), int)
    peer_groups = pd.Series(CHOSEN, range(len(screened)), object)
    for rows in counts.groupby(_CELL).indices.values():
        own = np.asarray(rows)[is_screened[rows]]
        places = np.searchsorted(screened, own)
        is_other = own[:, None] != rows
        if chosen:
            is_peer = is_other & is_chosen[rows]
        else:
            ratios = volumes[rows] / volumes[own, None]
            is_peer = is_other & (ratios >= 1 / PEER_VOLUME_RATIO) & (ratios <= PEER_VOLUME_RATIO)
            # The largest lender in a market has nobody of its size, and must not escape the screen for that.
            has_similar = is_peer.sum(axis=1) >= LEAST_PEERS
            is_peer[~has_similar] = is_other[~has_similar]
            peer_groups.iloc[places] = np.where(has_similar, SIMILAR, EVERY_OTHER)
        summed = np.column_stack([np.ones(len(rows), int), sizes[rows], insides[rows]])
        of_peers[places], of_others[places] = is_peer @ summed, is_other @ summed
    found = counts.iloc[screened].reset_index(drop=True)
    found[["peers", "peer_n", "peer_inside"]] = of_peers
    return found.assign(peer_group=peer_groups, market_share=pd.Series(of_others[:, 2]) / of_others[:, 1])


def _over_markets(rows: pd.DataFrame) -> PeerGap:
    """The Cochran-Mantel-Haenszel test, with each market's peers weighted by the lender's own business there."""
    rows = rows.astype({"n": "int64", "inside": "int64"})
    total = (rows["n"] + rows["peer_n"]).astype(float)
    pooled_share = (rows["inside"] + rows["peer_inside"]) / total
    excess = (rows["inside"] - rows["n"] * pooled_share).sum()
    variance = (rows["n"] * (rows["peer_n"] / (total - 1)) * pooled_share * (1 - pooled_share)).sum()
    first = rows.iloc[0]
    return PeerGap(
        lender=first["lender"],
        market=ALL_MARKETS,
        basis=first["basis"],
        segment=first["segment"],
        n=int(rows["n"].sum()),
        inside=int(rows["inside"].sum()),
        peers=int(rows["peers"].max()),
        peer_group="each market's own",
        peer_share=float(np.average(rows["peer_share"], weights=rows["n"])),
        market_share=float(np.average(rows["market_share"], weights=rows["n"])),
        p_value=float(2 * ndtr(-max(0, abs(excess) - 0.5) / np.sqrt(max(variance, 1e-12)))),
    )
