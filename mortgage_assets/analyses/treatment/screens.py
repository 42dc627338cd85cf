"""The screens that examiners run. Public HMDA files have no credit score, so none of them is proof."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from mortgage_assets.analyses.disparities.groups import NO_ATTRIBUTES, say_group
from mortgage_assets.analyses.disparities.rates import ALPHA, fisher_p, holm
from mortgage_assets.analyses.treatment.regression import Design, denial_gaps, price_gaps
from mortgage_assets.analyses.treatment.tables import ADJUSTED_GAPS, MATCHED_PAIRS, REDLINING
from mortgage_assets.errors import Skip
from mortgage_assets.sources.hmda.study import HMDA_ATTRIBUTES, HOME_PURCHASES, attribute_list
from mortgage_assets.sources.hmda.tables import HMDA_APPLICATIONS
from mortgage_assets.studies.dataset import Attribute, Study, load_dataset, load_study
from mortgage_assets.warehouse.catalogue import connect
from mortgage_assets.warehouse.stage import Stage

MIN_ROWS, MIN_DENIALS, MIN_MARKET_ROWS = 200, 30, 30
MAX_PAIRS, MAX_MATCHED_DENIALS, MATERIAL_BASIS_POINTS = 1000, 20_000, 5
CONTROLS = """round(ln(if(income_usd > 0, income_usd, NULL)), 2) AS log_income,
    round(ln(if(loan_amount_usd > 0, loan_amount_usd, NULL)), 2) AS log_amount,
    CASE WHEN dti_pct < 36 THEN 'under 36' WHEN dti_pct < 43 THEN '36-42' WHEN dti_pct < 50 THEN '43-49'
        ELSE dti_band END AS dti,
    ((cltv_pct > 60)::INT + (cltv_pct > 80)::INT + (cltv_pct > 90)::INT + (cltv_pct > 95)::INT + (cltv_pct >
        100)::INT)::VARCHAR AS cltv,
    concat_ws(' ', loan_type, property_type) AS product, lender, coalesce(msa, state) AS market"""
PRICES = {
    "hmda": {
        "rate spread in basis points": "if(abs(rate_spread_pct) < 20, 100 * rate_spread_pct, NULL)",
        "interest rate in basis points": "if(interest_rate_pct < 30, 100 * interest_rate_pct, NULL)",
        "discount points in basis points of the loan": "1e4 * discount_points_usd / nullif(loan_amount_usd, 0)",
        "lender credits in basis points of the loan": "1e4 * lender_credits_usd / nullif(loan_amount_usd, 0)",
    },
    "hmda_historic": {"higher-priced loans in points": "100.0 * (rate_spread_pct IS NOT NULL)::INT"},
}
Estimator = Callable[[Design], Iterator[dict[str, Any]]]


def _raw_and_adjusted(
    groups: pd.DataFrame, attributes: list[Attribute], controls: pd.DataFrame, n: np.ndarray, estimate: Estimator
) -> list[dict[str, Any]]:
    rows = [row | {"is_adjusted": True} for row in estimate(Design(groups, attributes, controls, n))]
    for attribute in attributes:
        rows += [row | {"is_adjusted": False} for row in estimate(Design(groups, [attribute], controls.iloc[:, :0], n))]
    return rows


def build(stage: Stage) -> None:
    study = load_study(stage.inputs, stage.key)
    if not study.attributes:
        raise Skip(NO_ATTRIBUTES)
    if study.source != "table":
        with connect(stage.inputs, HMDA_APPLICATIONS, key=study.periods[-1]) as connection:
            _screen_hmda(stage, study, connection)
        return
    data = load_dataset(stage.inputs, stage.key).split("train", "test")
    rows, bad = [], data.y.astype(float)
    if min(bad.sum(), len(bad) - bad.sum()) >= MIN_DENIALS:
        whole = [attribute for attribute in study.attributes if not attribute.parts]
        rows = _raw_and_adjusted(data.groups, whole, data.inputs, np.ones(len(bad)), partial(denial_gaps, bad=bad))
    stage.facts["controls"] = "every feature, and the other protected attributes"
    _publish_gaps(stage, study, rows)
    for name in ("matched_pairs_are_listed", "no_redlining_sign"):
        stage.check(name, None, "It needs HMDA's lenders and tracts.")


def _screen_hmda(stage: Stage, study: Study, connection: duckdb.DuckDBPyConnection) -> None:
    chosen = f"{study.where} AND {HOME_PURCHASES}" if study.headline else study.where
    connection.execute(f"CREATE VIEW chosen AS FROM hmda_applications WHERE {chosen}")
    attributes = [a for a in study.attributes if a.name in ("race_ethnicity", "sex", "age_62_plus")]
    names = [attribute.name for attribute in attributes]
    columns = f"{', '.join(f'{HMDA_ATTRIBUTES[name]} AS {name}' for name in names)}, {CONTROLS}"

    def fetch(query: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        frame = connection.sql(query).to_arrow_table().to_pandas(strings_to_categorical=True, self_destruct=True)
        return frame, frame[["log_income", "log_amount", "dti", "cltv", "product", "lender", "market"]]

    frame, controls = fetch(f"SELECT {columns}, is_denied FROM chosen")
    rows, bad = [], frame["is_denied"].to_numpy(float)
    if len(bad) >= MIN_ROWS and min(bad.sum(), len(bad) - bad.sum()) >= MIN_DENIALS:
        rows = _raw_and_adjusted(
            frame, attributes, _pool_rare(controls), np.ones(len(bad)), partial(denial_gaps, bad=bad)
        )
    for measure, price in PRICES[study.source].items():
        frame, controls = fetch(
            f"SELECT {columns}, {price} AS price FROM chosen WHERE action_taken = 1 AND price IS NOT NULL"
        )
        if len(frame) >= MIN_ROWS and frame["price"].std() > 0:
            estimate = partial(price_gaps, price=frame["price"].to_numpy(float), measure=measure)
            rows += _raw_and_adjusted(frame, attributes, _pool_rare(controls), np.ones(len(frame)), estimate)
    known = "DTI band, CLTV band, " if study.source == "hmda" else ""
    stage.facts["controls"] = f"log income, log amount, {known}product, lender, market and the other attributes"
    _publish_gaps(stage, study, rows)
    _match_pairs(stage, study, connection)
    _screen_redlining(stage, connection)


def _pool_rare(controls: pd.DataFrame) -> pd.DataFrame:
    """A dummy for a handful of rows biases a logistic regression, so small lenders and markets share one."""
    sizes = {name: controls[name].value_counts() for name in ("lender", "market")}
    return controls.assign(**{n: controls[n].cat.set_categories(sorted(s.index[s >= 100])) for n, s in sizes.items()})


def _publish_gaps(stage: Stage, study: Study, rows: list[dict[str, Any]]) -> None:
    gaps = pd.DataFrame(rows, columns=[name for name in ADJUSTED_GAPS.names[1:] if name != "p_holm"])
    gaps["p_holm"] = holm(gaps["p_value"].astype(float), gaps["measure"], gaps["is_adjusted"], gaps["attribute"])
    stage.write(ADJUSTED_GAPS, gaps)
    adjusted = gaps[gaps["is_adjusted"].astype(bool)]
    is_odds, is_price = (
        adjusted["measure"] == "denial odds ratio",
        ~adjusted["measure"].astype("str").str.startswith("denial"),
    )
    clear = adjusted["p_holm"] < ALPHA
    named = "; ".join(
        f"{say_group(r.attribute, r.group_name)} {r.value:.2f} ({r.low:.2f} to {r.high:.2f})"
        for r in adjusted[is_odds & clear & (adjusted["value"] > 1)].itertuples()
    )
    outcome = "denial" if study.is_decision else "a bad outcome"
    message = (
        f"Adjusted odds of {outcome} are higher for {named}. This is a screen, not proof." if named else "None has."
    )
    stage.check(
        "no_adjusted_gap", not named if is_odds.any() else None, message if is_odds.any() else "There are too few rows."
    )
    paid = adjusted["value"] * np.where(adjusted["measure"].astype("str").str.contains("credits"), -1, 1)
    is_material = paid > MATERIAL_BASIS_POINTS * (study.source == "hmda")
    named = "; ".join(
        f"{say_group(r.attribute, r.group_name)}, {r.measure} {r.value:+.1f}"
        for r in adjusted[is_price & clear & is_material].itertuples()
    )
    message = (
        f"After controls, originated loans are dearer for {named}. This is a screen, not proof."
        if named
        else "None does."
    )
    stage.check(
        "no_pricing_gap",
        not named if is_price.any() else None,
        message if is_price.any() else "Too few loans have prices.",
    )


def _match_pairs(stage: Stage, study: Study, connection: duckdb.DuckDBPyConnection) -> None:
    if study.source != "hmda":
        stage.check("matched_pairs_are_listed", None, "Files before 2018 have no DTI or CLTV to match on.")
        return
    sides = ", ".join(
        f"{s[0]}.row_id AS {s}_row_id, {s[0]}.dti_band AS {s}_dti, {s[0]}.cltv_pct AS {s}_cltv_pct, "
        f"{s[0]}.income_usd AS {s}_income_usd, {s[0]}.loan_amount_usd AS {s}_amount_usd"
        for s in ("denied", "approved")
    )
    pairs = connection.sql(f"""
        WITH known AS NOT MATERIALIZED (
            SELECT year || '-' || record AS row_id, lender, coalesce(msa, state) AS market, loan_type, purpose, lien,
                occupancy, property_type, is_denied, denial_reason, dti_band, dti_pct, cltv_pct, income_usd,
                loan_amount_usd, {attribute_list(study.source)}
            FROM chosen WHERE dti_pct IS NOT NULL AND cltv_pct IS NOT NULL AND income_usd > 0),
        denied AS (
            FROM known WHERE is_denied AND race_ethnicity NOT IN ('Non-Hispanic White', 'Not provided')
            ORDER BY md5(row_id) LIMIT {MAX_MATCHED_DENIALS})
        SELECT * EXCLUDE (distance) FROM (
            SELECT lender, market, loan_type, d.race_ethnicity AS group_name, d.denial_reason, {sides},
                a.dti_pct - d.dti_pct + a.cltv_pct - d.cltv_pct + 25 * (1 - a.income_usd / d.income_usd) AS distance
            FROM denied d JOIN known a USING (lender, market, loan_type, purpose, lien, occupancy, property_type)
            WHERE NOT a.is_denied AND a.race_ethnicity = 'Non-Hispanic White'
                AND a.dti_pct - d.dti_pct BETWEEN 0 AND 5 AND a.cltv_pct - d.cltv_pct BETWEEN 0 AND 5
                AND a.income_usd / d.income_usd BETWEEN 0.8 AND 1 AND a.loan_amount_usd
                    / d.loan_amount_usd BETWEEN 0.75 AND 1.33
            QUALIFY row_number() OVER (PARTITION BY d.row_id ORDER BY distance, a.row_id) = 1)
        ORDER BY distance, denied_row_id LIMIT {MAX_PAIRS}""").to_arrow_table()
    stage.write(MATCHED_PAIRS, pairs)
    message = (
        f"{len(pairs):,} pairs are listed in matched_pairs." if len(pairs) else "No denied applicant has a close match."
    )
    stage.check("matched_pairs_are_listed", bool(len(pairs)) or None, message)


def _screen_redlining(stage: Stage, connection: duckdb.DuckDBPyConnection) -> None:
    found = connection.execute(
        """
        WITH volumes AS (
            SELECT lender, msa AS market, basis, count(*) AS n, count_if(tract_minority_pct > 50) AS inside
            FROM hmda_applications, (VALUES ('applications'), ('loans')) AS bases(basis)
            WHERE msa IS NOT NULL AND tract_minority_pct IS NOT NULL AND action_taken <= if(basis = 'loans', 1, 5)
            GROUP BY ALL)
        SELECT own.lender, market, basis, own.n, own.inside::BIGINT AS inside, count(*) AS peers,
            sum(peer.n)::BIGINT AS peer_n, sum(peer.inside)::BIGINT AS peer_inside
        FROM volumes own JOIN volumes peer USING (market, basis)
        WHERE peer.lender <> own.lender AND peer.n BETWEEN own.n / 2 AND own.n * 2 AND own.n >= $least
            AND own.lender = coalesce(upper(trim($lender)), own.lender)
        GROUP BY ALL HAVING peers >= 2 AND peer_inside > 0 ORDER BY ALL""",
        {"least": MIN_MARKET_ROWS, "lender": stage.study.lender},
    ).df()
    if found.empty:
        stage.check(
            "no_redlining_sign", None, "No lender has enough business in known tracts, and peers to compare with."
        )
        return
    inside, peer_inside, peer_n = (found.pop(name).to_numpy() for name in ("inside", "peer_inside", "peer_n"))
    found = found.assign(share=inside / found["n"], peer_share=peer_inside / peer_n)
    found["p_value"] = fisher_p(inside, found["n"].to_numpy(), peer_inside, peer_n)
    found["p_holm"] = holm(found["p_value"], found["basis"])
    found["is_flagged"] = (found["p_holm"] < ALPHA) & (found["share"] < found["peer_share"])
    stage.write(REDLINING, found)
    flagged = found.loc[found["is_flagged"], "lender"].nunique()
    message = (
        f"{flagged} of {found['lender'].nunique()} lenders trail their peers in majority-minority tracts of a market."
    )
    stage.check("no_redlining_sign", not flagged, message, severity="medium" if stage.study.lender else "low")
