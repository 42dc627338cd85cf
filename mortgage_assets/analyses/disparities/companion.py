"""A partial audit of a Freddie Mac study, on HMDA applicants. No loan is linked across the two sources."""

import numpy as np
import pandas as pd

from mortgage_assets.analyses.disparities.groups import say_gaps
from mortgage_assets.analyses.disparities.rates import compare, count_groups
from mortgage_assets.analyses.disparities.tables import COMPANION_AUDIT
from mortgage_assets.analyses.performance.verdict import champion
from mortgage_assets.analyses.policy.cutoffs import ILLUSTRATIVE_DECLINES, shown_thresholds, threshold_declining
from mortgage_assets.analyses.policy.tables import CUTOFFS
from mortgage_assets.errors import Skip
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.sources.hmda.study import HMDA_ATTRIBUTES, attribute_list
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies import protected
from mortgage_assets.studies.dataset import load_dataset
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage

SHARED = {
    "cltv_pct": "round(cltv_pct)",
    "dti_pct": "dti_pct",
    "balance_usd": "loan_amount_usd",
    "term_months": "term_months",
    "units": "units",
    "purpose": (
        "CASE purpose WHEN 'home purchase' THEN 'P' WHEN 'refinance' THEN 'N' WHEN 'cash-out refinance' THEN 'C' END"
    ),
    "occupancy": "CASE occupancy WHEN 'principal residence' THEN 'P' WHEN 'second home' THEN 'S' ELSE 'I' END",
}
COMPARABLE = """is_denied IS NOT NULL AND loan_type = 'conventional' AND lien = 'first lien' AND units <= 4
    AND purpose IN ('home purchase', 'refinance', 'cash-out refinance')
        AND NOT (is_open_end OR is_reverse OR is_business)
    AND dti_pct IS NOT NULL AND cltv_pct IS NOT NULL AND term_months IS NOT NULL"""


def build(stage: Stage) -> None:
    home = stage.inputs
    if stage.study.source != "freddie":
        raise Skip("only a Freddie Mac study needs a companion")
    if not (years := [year for year in home.built("hmda_applications") if int(year) >= 2018]):
        raise Skip("no HMDA year from 2018 on is built")
    data, best = load_dataset(home, stage.key), champion(home, stage.key)
    if not (features := [feature for feature in data.study.features if feature.name in SHARED]):
        raise Skip("the study shares no feature with HMDA")
    if "dti_pct" in data.X:  # HMDA publishes the ratio in bands.
        dti = data.X["dti_pct"]
        data.X["dti_pct"] = np.select([dti < 20, dti < 30, dti < 36, dti > 60, dti >= 50], [15, 25, 33, 65, 55], dti)
    train, test = data.split("train"), data.split("test")
    card = Scorecard(features=features).fit(train.X, train.y)
    is_illustrative = shown_thresholds(home, stage.key)[best][1]
    share = (
        ILLUSTRATIVE_DECLINES
        if is_illustrative
        else home.read(CUTOFFS, stage.key).set_index("model").at[best, "decline_rate"]
    )
    threshold = threshold_declining(card.predict_proba(train.X[train.rows["is_calibration"]])[:, 1], share)
    inputs = ", ".join(f"{SHARED[feature.name]} AS {feature.name}" for feature in features)
    with connect(home, HMDA_APPLICATIONS, key=years[-1]) as connection:
        counts = connection.sql(f"""
            SELECT {", ".join(HMDA_ATTRIBUTES)}, count(*) AS n,
                count(*) FILTER (1 / (1 + exp((({card.sql()}) - {card.offset_}) / {card.factor_})) < {threshold})
                    AS approved
            FROM (SELECT {inputs}, {attribute_list("hmda")} FROM hmda_applications WHERE {COMPARABLE})
            GROUP BY ALL ORDER BY ALL""").df()
    if counts.empty:
        raise Skip(f"HMDA {years[-1]} has no comparable applicants")
    groups = pd.DataFrame(counts[list(HMDA_ATTRIBUTES)])
    attributes = protected.describe(groups, counts["n"], [], {})
    rows = compare(count_groups(groups[[a.name for a in attributes]], counts, []), attributes, [], stage.study.fairness)
    stage.write(COMPANION_AUDIT, rows)
    stage.facts |= {
        "year": years[-1],
        "features": [feature.name for feature in features],
        "auc": auc(test.y, card.decision_function(test.X)),
        "decline_rate": share,
        "is_illustrative": is_illustrative,
        "is_simulated": home.require("hmda_applications", years[-1]).facts["is_simulated"],
    }
    if len(gaps := rows.query("verdict == 'disparity' and note != 'not given'")):
        applicants = "simulated HMDA" if stage.facts["is_simulated"] else "HMDA"
        message = f"Partial audit: on {applicants} {years[-1]} applicants, a companion model without the credit score"
        stage.finding("medium", "companion_disparity", f"{message} shows a disparity for {say_gaps(gaps)}.")
