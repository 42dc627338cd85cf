"""Both agencies' loans in one study: pooled, or one to train the model and the other to test it."""

from mortgage_assets.loans import agency
from mortgage_assets.sources import fannie, freddie
from mortgage_assets.sources.interface import Source

_OFFERS = {
    "applications": "mortgage_assets.sources.agencies.offers:applications",
    "loan_history": "mortgage_assets.loans.lookup:loan_history",
}
SOURCES = (
    Source(
        "agencies",
        "Freddie Mac and Fannie Mae loans",
        families=(freddie.VINTAGES, fannie.ACQUISITIONS, fannie.VINTAGES),
        study_rows=agency.STUDY_ROWS,
        settings=(*agency.STUDY_SETTINGS, "train_on", "test_on"),
        plausible_auc=agency.PLAUSIBLE_AUC,
        offers=agency.OFFERS | _OFFERS,
    ),
)
