"""A finding for each robustness check. Only signs of a leak bear on the conclusion."""

from mortgage_assets.warehouse.finding import Finding

SHUFFLED_LABELS = Finding(
    "shuffled_labels",
    "performance",
    "concern",
    "high",
    "{result}",
    "Find how the outcome reaches the model other than through its training labels.",
    rule="A model fitted to shuffled labels does not predict the true test outcomes",
)


def _remark(code: str, rule: str) -> Finding:
    return Finding(code, "performance", "remark", "medium", "{result}", rule=rule)


TOP_FEATURES_MATTER = _remark("top_features_matter", "Dropping the top three features lowers the AUC")
HAZARD_MODEL_AGREES = _remark(
    "hazard_model_agrees", "A hazard model with prepayment as a competing risk ranks loans alike"
)
RANKING_IS_STABLE = _remark("ranking_is_stable", "Refits on other samples rank the features alike")
DIRECTIONS_MAKE_SENSE = _remark(
    "directions_make_sense", "Each feature moves risk as economics and the raw data suggest"
)
LITTLE_IS_LEFT_OUT = Finding(
    "little_is_left_out",
    "performance",
    "remark",
    "note",
    "{result}",
    rule="The features that are on request would add less than 0.01 of AUC",
)
ALL = (
    SHUFFLED_LABELS,
    TOP_FEATURES_MATTER,
    HAZARD_MODEL_AGREES,
    RANKING_IS_STABLE,
    DIRECTIONS_MAKE_SENSE,
    LITTLE_IS_LEFT_OUT,
)
