"""The fair-lending audit: proxies, disparities, examiners' screens, alternatives and the recommendation."""

from mortgage_assets.warehouse.step import Step
from mortgage_assets.warehouse.tables import fairness as tables

_LIMITS = ("fairness.min_air", "fairness.max_denial_ratio", "fairness.main_group_share")

STEPS = (
    Step(
        "proxy_audit",
        "study",
        "mortgage_assets.fairness.proxies:build",
        "Before any model: exclusions, outcome gaps, proxies and missingness, recorded as a trail.",
        tables=(tables.AUDIT_TRAIL, tables.PROXY_AUDIT, tables.GROUP_PREDICTABILITY, tables.MISSINGNESS),
        needs=("study_dataset",),
        settings=(*_LIMITS, "fairness.strong_proxy"),
    ),
    Step(
        "bias_audit",
        "study",
        "mortgage_assets.fairness.audit:build",
        "Observed outcomes and each model's decisions by group, with intervals, power and a verdict.",
        tables=(tables.BIAS_AUDIT, tables.DISPARITIES, tables.GROUP_METRICS, tables.GROUP_CURVE),
        needs=("study_dataset",),
        uses=("cutoffs", "metrics"),
        settings=_LIMITS,
        gates={"totals_reconcile": "Each attribute's groups add up to all the rows"},
        warnings={
            "no_observed_disparity": "The observed outcomes show no disparity",
            "no_model_disparity": "The champion's decisions show no disparity",
            "main_groups_are_settled": "No main group's result is inconclusive",
        },
    ),
    Step(
        "examiner_screens",
        "study",
        "mortgage_assets.fairness.examiner:build",
        "Raw and adjusted odds ratios and, on HMDA, pricing gaps, matched pairs and a redlining screen.",
        tables=(tables.ADJUSTED_GAPS, tables.MATCHED_PAIRS, tables.REDLINING),
        needs=("study_dataset",),
        warnings={
            "no_adjusted_gap": "No group has significantly higher adjusted odds of denial",
            "no_pricing_gap": "No group pays significantly and materially more, after controls",
            "matched_pairs_are_listed": "Denied applicants are set beside similar approved ones",
            "no_redlining_sign": "No lender trails its peers in majority-minority tracts",
        },
    ),
    Step(
        "companion_audit",
        "study",
        "mortgage_assets.fairness.companion:build",
        "For Freddie Mac, which has no race or sex: a partial audit of a companion model on HMDA applicants.",
        tables=(tables.COMPANION_AUDIT,),
        needs=("cutoffs", "metrics"),
        reads=("hmda_applications",),
        settings=_LIMITS,
    ),
    Step(
        "alternatives",
        "study",
        "mortgage_assets.fairness.alternatives:build",
        "The search for a less discriminatory model, with every candidate logged.",
        tables=(tables.ALTERNATIVES,),
        needs=("bias_audit", "cutoffs", "metrics"),
        settings=("fairness.auc_tolerance",),
    ),
    Step(
        "recommendations",
        "study",
        "mortgage_assets.fairness.recommendation:build",
        "Go or no-go, with the reasons and what would change it.",
        tables=(tables.RECOMMENDATIONS,),
        needs=("study_dataset",),
        uses=(
            "proxy_audit",
            "metrics",
            "robustness",
            "bias_audit",
            "examiner_screens",
            "companion_audit",
            "alternatives",
        ),
        settings=("fairness",),
    ),
)
