"""Go or no-go. Any open finding of high severity is a no-go, and so is an audit that could not be settled."""

from mortgage_assets.analyses.conclusions.tables import RECOMMENDATIONS
from mortgage_assets.analyses.performance.verdict import champion
from mortgage_assets.analyses.proxies.tables import PROXY_AUDIT
from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.models.tables import SCORECARD
from mortgage_assets.sources.reading.cells import column_key
from mortgage_assets.studies.dataset import load_study
from mortgage_assets.warehouse.finding import FINDINGS
from mortgage_assets.warehouse.stage import Stage

REMEDIES = {
    "suspected_leak": "Exclude the column, unless it is really known at application.",
    "ranks_well": "More or better features, or more rows.",
    "is_plausible": "Find the field that is filled in after the outcome, and exclude it.",
    "is_calibrated": "Recalibrate on a later period, once it has outcomes.",
    "declines_everyone": "Set your own `costs`, and check that bad rows were not oversampled.",
    "no_observed_disparity": "Review the decisions behind the gap: a model fitted to them inherits it.",
    "no_model_disparity": "Adopt a less discriminatory alternative, or use features that do not carry the gap.",
    "main_groups_are_settled": "More rows for these groups; `rows_to_settle` in the audit says about how many.",
    "reference_is_worse_off": "Name the better-treated group under `reference`, so that the gap is judged.",
    "unjustified_proxy": "Exclude the feature, or write its business reason under `fairness.justifications`.",
    "not_audited": (
        "Audit the model on applicants whose attributes are known, and record where in `fairness.audited_elsewhere`."
    ),
    "simulated": "Run the study on real data.",
    "no_model": "More rows of both outcomes, and at least one usable feature.",
}


def build(stage: Stage) -> None:
    home, study, settings = stage.inputs, load_study(stage.inputs, stage.key), stage.study.fairness
    used = [feature.name for feature in study.features]
    known = [*used, *study.excluded]
    for name in settings.justifications:
        if column_key(name) not in map(column_key, known):
            raise UsageError(f"fairness.justifications names '{name}', which is no feature. {nearest(name, known)}")
    justified = {column_key(name): text for name, text in settings.justifications.items()}
    raised = (
        {"simulated": "The data is simulated, so the results say nothing about real loans."}
        if study.is_simulated
        else {}
    )
    if study.unfit:
        raised["no_model"] = f"No model was fitted: {study.unfit}."
    elif champion(home, stage.key) == "scorecard":
        used = list(home.read(SCORECARD, stage.key)["feature"])
    if not study.attributes and not settings.audited_elsewhere.strip():
        raised["not_audited"] = "The data has no protected attribute, so the model's fairness was not audited directly."
    proxies, unjustified = home.read(PROXY_AUDIT, stage.key), []
    for feature, rows in proxies[proxies["is_strong"] & proxies["feature"].isin(used)].groupby("feature", sort=False):
        proxy = f"{feature} for {', '.join(f'{r.attribute} ({r.effect:.2f})' for r in rows.itertuples())}"
        if reason := justified.get(column_key(feature)):
            stage.finding("note", "justified_proxy", f"Strong proxy {proxy}, kept because: {reason}")
        else:
            unjustified.append(proxy)
    if unjustified:
        raised["unjustified_proxy"] = (
            f"Strong proxies are in the model without a justification: {'; '.join(unjustified)}."
        )
    for code, message in raised.items():
        stage.finding("high", code, message)
    earlier = home.read(FINDINGS, stage.key).query("severity == 'high' and step != 'recommendations'")
    reasons = [
        (message, REMEDIES[code])
        for code, message in [*raised.items(), *zip(earlier["code"], earlier["message"], strict=True)]
    ]
    verdict = stage.facts["recommendation"] = "no-go" if reasons else "go"
    reasons = reasons or [
        ("No finding of high severity is open.", "Drift beyond the monitoring thresholds, or a new disparity.")
    ]
    stage.write(
        RECOMMENDATIONS, [{"recommendation": verdict, "reason": why, "remedy": remedy} for why, remedy in reasons]
    )
