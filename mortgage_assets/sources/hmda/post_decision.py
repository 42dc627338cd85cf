"""The fields that a lender fills in after its decision, for the experiment that shows how they leak."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.studies.features import Feature, select_list
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.reader import Reader

LEAKS = [
    Feature("purchaser_type", "category", "purchaser type"),
    Feature("rate_spread_pct", "number", "rate spread"),
    Feature("hoepa_status", "category", "HOEPA status"),
    Feature("interest_rate_pct", "number", "interest rate"),
]


class PostDecision(NamedTuple):
    features: list[Feature]
    X: pd.DataFrame
    is_not_originated: np.ndarray
    """The label of published studies, which counts an approval that was not accepted as a denial."""


def post_decision_fields(reader: Reader, row_ids: pd.Series) -> PostDecision:
    """Those fields for some of a study's rows, in the same order."""
    with connect(reader, HMDA_APPLICATIONS) as connection:
        connection.register("wanted", pd.DataFrame({"row_id": row_ids}))
        found = connection.sql(f"""
            SELECT row_id, action_taken, {select_list(LEAKS)} FROM hmda_applications JOIN wanted
            ON year = row_id[:4]::INT AND record = row_id[6:]::INT""").df()
    found = found.set_index("row_id").loc[row_ids].reset_index(drop=True)
    return PostDecision(LEAKS, found.drop(columns="action_taken"), (found["action_taken"] != 1).to_numpy())
