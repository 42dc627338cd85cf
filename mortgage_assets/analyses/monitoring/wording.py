"""A plan's thresholds in words, for the model card and the monitoring report alike."""

from mortgage_assets.analyses.monitoring.plan import Plan

HOW_STATUS_IS_SET = (
    "A measure is amber when it is beyond its threshold and chance would explain its departure from the baseline less "
    "than 1% of the time, and red when its whole 95% interval is beyond the threshold too. A PSI is amber only above "
    "its sampling noise, and red only if it exceeds the upper threshold by that noise."
)


def _ranking(plan: Plan, measure: str) -> str:
    if measure not in plan.ranking:
        return f"Under {plan.limits.min_auc:g}" if measure == "auc" else "None, for want of a test figure"
    figure = plan.ranking[measure]
    words = f"Under {plan.floor(measure, figure):.3f}, against {figure.value:.3f} on the test rows"
    if booked := plan.ranking_of_booked.get(measure):
        words += f"; where declined applications have no outcome, under {plan.floor(measure, booked):.3f}"
    return words


def thresholds_in_words(plan: Plan) -> dict[str, str]:
    limits = plan.limits
    months = limits.maturity_months or plan.window_months
    return {
        "Population stability index (PSI)": f"Amber from {limits.psi_watch:g}, red from {limits.psi_act:g}",
        "Approval and referral rates": f"Over {100 * limits.rate_shift:g} percentage points from the training rows'",
        "A principal reason's share": f"Over {100 * limits.reason_shift:g} percentage points from the training rows'",
        "Adverse impact ratio (AIR)": f"Under {limits.min_air:g}",
        "AUC": _ranking(plan, "auc"),
        "KS": _ranking(plan, "ks"),
        "Actual-to-expected ratio": f"Outside {1 - limits.level_tolerance:g} to {1 + limits.level_tolerance:g}",
        "Actual-to-expected in a grade": f"Over {1 + limits.level_tolerance:g}",
        "Mature loans": f"Those observed for {months} months" if months else "Those whose outcome is filled in",
    }
