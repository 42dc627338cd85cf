"""The search for a less discriminatory alternative."""

from mortgage_assets.warehouse.schema import MODEL, STUDY, Table, flag, number, text

ALTERNATIVES = Table(
    "alternatives",
    "A candidate in the search for a less discriminatory model, compared at the same approval rate.",
    (
        STUDY,
        MODEL,
        text("setting", "The line of the study's settings that adopts it; empty for the model as it is"),
        number("auc", "On validation rows from the training set"),
        number("air", "The lowest approval ratio among the groups with a disparity, on the same rows"),
        flag("is_on_frontier", "No other candidate is better on both"),
        flag("is_chosen", "The fairest within the AUC tolerance"),
        number("test_auc", "Measured only for the model as it is and the chosen candidate"),
        number("test_air", "Likewise"),
    ),
)
