"""What the evidence shows about a model's fairness."""

import numpy as np
import pandas as pd

from mortgage_assets.analyses.conclusions.result import Raised
from mortgage_assets.analyses.disparities import findings, rates
from mortgage_assets.analyses.disparities.evidence import Evidence
from mortgage_assets.analyses.disparities.tables import EVERY_ROW
from mortgage_assets.analyses.disparities.wording import gap_values, say_group, say_groups, say_others, showable
from mortgage_assets.report.elements import capital
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.stats.ranking import Z
from mortgage_assets.stats.rates import ALPHA
from mortgage_assets.studies.dataset import Study
from mortgage_assets.studies.protected import ELDERLY

MOST_ROWS_WORTH_NAMING = 10_000_000


def say_scope(scope: str, rows: int, study: Study) -> str:
    if scope == EVERY_ROW:
        return f"all {rows:,} rows"
    return f"{rows:,} reviewed rows" if study.unfit else f"{rows:,} test rows"


def _comparisons(evidence: Evidence, study: Study) -> pd.DataFrame:
    """The reported groups, and each proxied group under both estimators."""
    parts = [evidence.proxied] if len(evidence.proxied) or evidence.gaps.empty else []
    if len(evidence.gaps):
        gaps = rates.judged(evidence.gaps, study.attributes)
        parts.append(gaps.assign(n=gaps["n"].where(gaps.index.isin(showable(evidence.gaps).index), 0)))
    return pd.concat(parts, ignore_index=True).astype({"is_main": bool, "is_settled": bool})


def _against_control(gaps: pd.DataFrame, limits: FairnessSettings) -> pd.DataFrame:
    """Main groups beside which the control group is itself materially and significantly worse off."""
    control_rate = gaps["approval_rate"] + gaps["gap_points"] / 100
    is_material = control_rate < rates.material_rate(gaps["approval_rate"], limits)
    may_be_favored = gaps["group_name"] == ELDERLY  # 12 CFR 1002.6(b)(2)(iv)
    return gaps[is_material & gaps["is_main"] & (gaps["p_holm"] < ALPHA) & ~may_be_favored]


def _on_decisions(gaps: pd.DataFrame, scope: str, limits: FairnessSettings) -> list[Raised]:
    kind, found = findings.DISPARITY, gaps[gaps["verdict"] == "disparity"]
    if found.empty:
        kind, found = findings.CONTROL_IS_WORSE_OFF, _against_control(gaps, limits)
    if found.empty:
        return []
    values = gap_values(found) | {"scope": scope}
    if necessity := limits.business_necessity.strip():
        return [Raised(findings.JUSTIFIED_DISPARITY, values | {"necessity": necessity})]
    return [Raised(kind, values)]


def _on_calibration(rows: pd.DataFrame, title: str, is_fitted: bool) -> list[Raised]:
    found = []
    for verdict in ("overstated", "understated"):
        groups = rows[rows["verdict"] == verdict].sort_values("p_holm", kind="stable")
        if groups.empty:
            continue
        worst = groups.iloc[0]
        group, control = (say_group(worst["attribute"], worst[name]) for name in ("group_name", "reference"))
        ends = [worst["overstatement"], worst["low"], worst["high"]]
        if verdict == "understated":
            ends = [1 / worst["overstatement"], 1 / worst["high"], 1 / worst["low"]]
        values: dict[str, object] = {"model": title, "Model": capital(title), "group": group, "other": control}
        values["factor"] = "{:.2f} ({:.2f} to {:.2f})".format(*ends)
        if verdict == "overstated":
            found.append(Raised(findings.OVERSTATES_RISK, values | {"more": say_others(groups)}))
        elif is_fitted or (groups["group_name"] == ELDERLY).all():
            # A fitted model could close this gap only by seeing the attribute, and any model may favor the elderly.
            found.append(Raised(findings.UNDERSTATES_RISK, values))
        else:
            found.append(Raised(findings.OVERSTATES_RISK, values | {"group": control, "other": group, "more": ""}))
    return found


def _rows_needed(gaps: pd.DataFrame) -> float:
    """Rows of a group that would probably tell its denial ratio from a large one, or else from none."""
    ratio = np.log(gaps["denial_ratio"].astype(float).clip(lower=1))
    error = np.log(gaps["denial_ratio_high"].astype(float) / gaps["denial_ratio"].astype(float).clip(lower=0.1)) / Z
    distance = np.maximum(np.log(rates.LARGE_RATIO) - ratio, ratio)
    return float((gaps["n"] * ((rates.POWER_Z * error / distance) ** 2).clip(lower=2)).max())


def _left_open(gaps: pd.DataFrame, evidence: Evidence, study: Study, limits: FairnessSettings) -> list[Raised]:
    main = gaps[gaps["is_main"]]
    if main.empty:
        return [Raised(findings.NO_MAIN_GROUP, {"share": limits.main_group_share})]
    found = []
    undecided = main[(main["verdict"] != "disparity") & ~main["is_settled"]]
    if len(undecided):
        needed = _rows_needed(undecided) if "denial_ratio_high" in undecided else np.nan
        rows = f" (about {float(f'{needed:.2g}'):,.0f} of each would do)" if needed < MOST_ROWS_WORTH_NAMING else ""
        what = "a large disparity in its decisions"
        found.append(Raised(findings.UNSETTLED, {"what": what, "groups": say_groups(undecided), "rows": rows}))
    calibrated = evidence.calibration[evidence.calibration["verdict"] != "inconclusive"]
    settled = set(zip(calibrated["attribute"], calibrated["group_name"], strict=True))
    untested = main[[pair not in settled for pair in zip(main["attribute"], main["group_name"], strict=True)]]
    if len(untested) and not study.is_decision:
        what = "a large overstatement of risk"
        found.append(Raised(findings.UNSETTLED, {"what": what, "groups": say_groups(untested), "rows": ""}))
    return found


def assess(
    evidence: Evidence,
    study: Study,
    title: str,
    is_fitted: bool,
    limits: FairnessSettings,
    is_cutoff_assumed: bool = False,
) -> list[Raised]:
    """The findings on a model's decisions and calibration by group.

    Args:
        evidence: From `gather`.
        study: Its attributes, and whether its outcome is a decision.
        title: The model's name inside a sentence.
        is_fitted: False for the user's own score, whose inputs are unknown.
        limits: What is material, and what the user has recorded in writing.
        is_cutoff_assumed: The user brought a score but not its cut-off.
    """
    gaps, scope = _comparisons(evidence, study), say_scope(evidence.scope, evidence.rows, study)
    if is_cutoff_assumed:
        scope += " at an assumed cut-off"
    found = _on_calibration(evidence.calibration, title, is_fitted) + _on_decisions(gaps, scope, limits)
    left_open = _left_open(gaps, evidence, study, limits)
    if left_open and limits.audited_elsewhere.strip():
        left_open = [Raised(findings.SETTLED_ELSEWHERE, {"where": limits.audited_elsewhere.strip()})]
    found += left_open
    if all(raised.kind.effect == "remark" for raised in found):
        calibration = "" if study.is_decision else ", and none has its risk overstated"
        found.append(Raised(findings.SETTLED, {"scope": scope, "calibration": calibration}))
    return found
