"""Observed outcomes and each model's decisions, group by group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from mortgage_assets.analyses.disparities.rates import ALPHA, compare, count_groups, fisher_p, holm
from mortgage_assets.analyses.disparities.tables import BIAS_AUDIT, DISPARITIES, GROUP_CURVE, GROUP_METRICS
from mortgage_assets.analyses.performance.verdict import NAMES, champion
from mortgage_assets.analyses.policy.tables import COST_CURVE, CUTOFFS
from mortgage_assets.errors import Skip
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.sources.hmda.study import HMDA_ATTRIBUTES
from mortgage_assets.stats.ranking import Estimate, Z, delong, two_sided_p
from mortgage_assets.stats.reliability import exact_interval, level
from mortgage_assets.studies.dataset import Attribute, Dataset, Population, load_dataset, load_population
from mortgage_assets.warehouse.stage import Stage

KEYS = ["decider", "scope", "segment"]
NO_ATTRIBUTES = "the data has no protected attribute"
MIN_CURVE_ROWS = 50


def observed_counts(population: Population) -> pd.DataFrame:
    counts = population.counts.assign(approved=lambda c: c["n"] - c["bad"], decider="observed")
    scopes = [
        counts.assign(scope="all", segment="all"),
        counts[counts["is_headline"]].assign(scope="headline", segment="all"),
    ]
    if counts["period"].nunique() > 1:
        scopes.append(counts.assign(scope="period", segment=counts["period"]))
    if (counts["segment"] != "all").any():
        scopes.append(counts.assign(scope="product", segment=counts["period"] + ", " + counts["segment"]))
    return pd.concat(count_groups(population.groups.loc[scope.index], scope, KEYS) for scope in scopes)


def build(stage: Stage) -> None:
    home, data = stage.inputs, load_dataset(stage.inputs, stage.key)
    if not (attributes := data.study.attributes):
        raise Skip(NO_ATTRIBUTES)
    population, test = load_population(home, stage.key), data.split("test")
    counts, metrics, curves = [observed_counts(population)], list[dict[str, Any]](), list[pd.DataFrame]()
    scores = {} if data.study.unfit else load_predictions(home, stage.key)
    cutoffs, grid = home.read(CUTOFFS, stage.key).set_index("model"), home.read(COST_CURVE, stage.key)
    for name, found in scores.items():
        p = found["probability"].to_numpy()[data.rows["split"] == "test"]
        threshold, illustrative = cutoffs.loc[name, ["threshold", "illustrative_threshold"]]
        scopes = [("all", "all", threshold)] + [("illustrative", "all", illustrative)] * (not np.isnan(illustrative))
        for scope, segment, cut in scopes + [("period", test.rows["period"], threshold)] * (
            test.rows["period"].nunique() > 1
        ):
            decided = pd.DataFrame({"decider": name, "scope": scope, "segment": segment, "n": 1, "approved": p < cut})
            counts.append(count_groups(test.groups, decided, KEYS))
        thresholds = grid.loc[(grid["model"] == name) & (grid["sample"] == "test"), "threshold"].to_numpy()
        for attribute in [attribute for attribute in attributes if not attribute.parts]:
            metrics += [row | {"model": name} for row in group_metrics(test, attribute, p, p >= threshold)]
            curves += [curve.assign(model=name) for curve in _group_curves(test, attribute, p, thresholds)]
    rows = compare(pd.concat(counts), attributes, KEYS, stage.study.fairness)
    overall = rows[rows["scope"] == "all"]
    totals = overall.groupby(["decider", "attribute"])["n"].sum()
    expected = [
        population.counts["n"].sum() if decider == "observed" else len(test.rows) for decider, _ in totals.index
    ]
    stage.check("totals_reconcile", (totals == expected).all(), f"each attribute must cover {max(expected):,} rows")
    is_whole = overall["attribute"].isin([attribute.name for attribute in attributes if not attribute.parts])
    stage.write(BIAS_AUDIT, overall[is_whole].drop(columns=["scope", "segment"]))
    stage.write(DISPARITIES, rows)
    if metrics:
        by_group = pd.DataFrame(metrics)
        families = (by_group[key] for key in ("model", "attribute", "metric"))
        stage.write(GROUP_METRICS, by_group.assign(p_holm=holm(by_group["p_value"], *families)))
    stage.write(GROUP_CURVE, pd.concat(curves) if curves else [])
    _judge(stage, data, rows)


def group_metrics(
    test: Dataset, attribute: Attribute, p: np.ndarray, is_declined: np.ndarray
) -> Iterator[dict[str, Any]]:
    y, groups, log_odds = test.y, test.groups[attribute.name], logit(p.clip(1e-9, 1 - 1e-9))
    base = (groups == attribute.reference).to_numpy()
    rates = {
        "accuracy": (y == is_declined, np.ones(len(y), bool)),
        "false_approval_rate": (~is_declined, y),
        "false_denial_rate": (is_declined, ~y),
    }
    base_auc, base_error = delong(y[base], p[base])
    for group in sorted(groups.unique()):
        at = (groups == group).to_numpy()
        found: dict[str, tuple[int, Estimate, Any]] = {}
        for name, (event, among) in rates.items():
            k, n, j, m = (int(np.count_nonzero(part & rows)) for rows in (at, base) for part in (event & among, among))
            if n:
                found[name] = (
                    n,
                    Estimate(k / n, *map(float, exact_interval(np.array(k), np.array(n)))),
                    fisher_p(k, n, j, m)[0],
                )
        area, error = delong(y[at], p[at])
        if min(y[at].sum(), (~y[at]).sum()) >= 5:
            found["auc"] = at.sum(), area, two_sided_p(area.value - base_auc.value, np.hypot(error, base_error))
        # Given their total, the two groups' bad rows should split as their expected numbers do.
        bad, share = y[at].sum() + y[base].sum(), p[at].sum() / max(p[at].sum() + p[base].sum(), 1e-12)
        excess = max(0, abs(y[at].sum() - bad * share) - 0.5)
        spread = np.sqrt((1 - share) ** 2 * p[at] @ (1 - p[at]) + share**2 * p[base] @ (1 - p[base]))
        found["observed_over_expected"] = at.sum(), level(y[at], p[at]), two_sided_p(excess, spread)
        if base.any() and log_odds.std() > 0:
            gap, error = (
                (log_odds[at].mean() - log_odds[base].mean()) / log_odds.std(),
                np.sqrt(1 / at.sum() + 1 / base.sum()),
            )
            found["score_gap"] = at.sum(), Estimate(gap, gap - Z * error, gap + Z * error), two_sided_p(gap, error)
        for name, (n, estimate, p_value) in found.items():
            tested = {"p_value": np.nan if group == attribute.reference else float(p_value), "n": n}
            yield {"attribute": attribute.name, "group_name": group, "metric": name} | estimate._asdict() | tested


def _group_curves(test: Dataset, attribute: Attribute, p: np.ndarray, thresholds: np.ndarray) -> Iterator[pd.DataFrame]:
    rates = {
        group: np.searchsorted(np.sort(own), thresholds) / len(own)
        for group, own in pd.Series(p).groupby(test.groups[attribute.name], observed=True)
        if len(own) >= MIN_CURVE_ROWS and group not in attribute.not_given
    }
    if (base := rates.pop(attribute.reference, None)) is None:
        return
    for group, rate in rates.items():
        air = rate / np.where(base, base, np.nan)
        yield pd.DataFrame({"attribute": attribute.name, "group_name": group, "threshold": thresholds, "air": air})


def say_gaps(rows: pd.DataFrame, limit: int = 4) -> str:
    """The comparisons that concern the most people, each group once."""
    rows = rows.sort_values("shortfall", ascending=False).drop_duplicates(["group_name", "n"])
    rows = rows[
        ~(rows["attribute"] == "race_ethnicity")
        | ~rows["group_name"].isin(rows["group_name"][rows["attribute"] == "race"])
    ]
    named = [
        say_group(r.attribute, r.group_name)
        + (
            f" ({r.approval_rate:.1%} against {r.approval_rate + r.gap_points / 100:.1%} for {r.reference})"
            if pd.notna(r.gap_points)
            else ""
        )
        for r in rows.head(limit).itertuples()
    ]
    return "; ".join(named) + (f"; and {len(rows) - limit} more" if len(rows) > limit else "")


def say_group(attribute: str, group: str) -> str:
    """HMDA's groups mostly name themselves."""
    return group if attribute in HMDA_ATTRIBUTES and len(group) > 1 and group != "Joint" else f"{attribute} = {group}"


def _judge(stage: Stage, data: Dataset, rows: pd.DataFrame) -> None:
    study = data.study
    known = rows[
        rows["note"].ne("not given") & rows["attribute"].isin([a.name for a in study.attributes if not a.parts])
    ]
    observed = known[(known["decider"] == "observed") & (known["scope"] == ("headline" if study.headline else "all"))]
    best = None if study.unfit else champion(stage.inputs, stage.key)
    decided = known[(known["decider"] == best) & (known["scope"] == "all")]
    rate = "approval rates" if study.is_decision else "rates of good outcomes"
    gaps, where = observed[observed["verdict"] == "disparity"], (f" among {study.headline}" if study.headline else "")
    message = f"Observed {rate}{where} show " + (f"a disparity for {say_gaps(gaps)}." if len(gaps) else "no disparity.")
    stage.check("no_observed_disparity", gaps.empty, message, severity="high" if study.is_decision else "medium")
    overall = known.query("decider == 'observed' and scope == 'all' and verdict == 'disparity'")
    if gaps.empty and len(overall):
        message = (
            f"Over all products and years, whose mix can drive a gap, there is a disparity for {say_gaps(overall)}."
        )
        stage.finding("medium", "other_disparity", message)
    gaps = decided[decided["verdict"] == "disparity"]
    message = f"a disparity for {say_gaps(gaps)}" if len(gaps) else "no disparity"
    message = f"The test approvals of {NAMES[best]} show {message}." if best else "No model was fitted."
    stage.check("no_model_disparity", gaps.empty if best else None, message, severity="high")
    unsettled = [
        f"{who}: {say_gaps(part)}"
        + (f", which about {n:,.0f} rows of the group would settle" if len(part) == 1 and n < 1e7 else "")
        for who, every in (("Observed outcomes", observed), ("Model decisions", decided))
        if len(part := every[every["is_main"] & (every["verdict"] == "inconclusive")])
        for n in [part["rows_to_settle"].max()]
    ]
    message = f"The audit is inconclusive for main groups. {'. '.join(unsettled)}." if unsettled else "all are"
    stage.check("main_groups_are_settled", not unsettled, message, severity="high")
    if study.source == "table":  # There the reference is a guess, and may be the group that is worse off.
        limits, judged = stage.study.fairness, pd.concat([observed, decided]) if study.is_decision else decided
        is_better = (judged["air"] > 1 / limits.min_air) | (judged["denial_ratio"] < 1 / limits.max_denial_ratio)
        if len(gaps := judged[is_better & judged["is_main"] & (judged["p_holm"] < ALPHA)]):
            message = f"The reference group is itself approved materially less often than {say_gaps(gaps)}."
            stage.finding("high", "reference_is_worse_off", message)
    others = known[(known["scope"].isin(["all", "illustrative"])) & (known["verdict"] == "disparity")]
    for (decider, scope), gaps in others.groupby(["decider", "scope"]):
        if decider == "own" or (decider, scope) == (best, "illustrative"):
            where = " at the illustrative cut-off" if scope == "illustrative" else ""
            message = f"The approvals of {NAMES[decider]}{where} show a disparity for {say_gaps(gaps)}."
            stage.finding("medium", "other_disparity", message)
