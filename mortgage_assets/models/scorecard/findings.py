"""What fitting the scorecard can find."""

from mortgage_assets.warehouse.finding import Finding

BINS_AGAINST_DIRECTION = Finding(
    "bins_against_direction",
    "performance",
    "remark",
    "medium",
    "Risk must {direction} with {feature}, but in the bins set by hand the bad rate goes {rates}. The points keep the "
    "required direction, so they do not follow those rates.",
    "Merge those bins in `scorecard.edges`, or change the feature's direction.",
)
CATEGORY_NOT_FOUND = Finding(
    "grouped_category_not_found",
    None,
    "remark",
    "low",
    "The groups set by hand for {feature} list {count} that fewer than ten training rows hold, at {places}. Such a "
    "category is scored as an unseen one.",
    "Check the spelling in `scorecard.groups`.",
)
NOT_CONVERGED = Finding(
    "scorecard_not_converged",
    "performance",
    "undetermined",
    "high",
    "The scorecard's fit did not converge, so its points are not the best for the training rows.",
    "Raise `scorecard.l2` and `scorecard.ridge`, or exclude a feature that all but gives the outcome away.",
)
