"""What can be found about how the model under review performs. `{Model}` is its title at a sentence's start."""

from mortgage_assets.warehouse.finding import Finding

RANKS_POORLY = Finding(
    "ranks_well",
    "performance",
    "concern",
    "high",
    "{Model} ranks too poorly: its AUC is {auc}, and the minimum is {minimum:.2f}.",
    "Use more informative features or a better score, or justify a lower `validation.min_auc`.",
    rule="The test AUC of the model under review is not clearly under the minimum",
)
RANKS_BACKWARDS = Finding(
    "ranks_backwards",
    "performance",
    "concern",
    "high",
    "{Model} ranks risk backwards: its AUC is {auc}, where 0.5 is chance.",
    "Check `--bad`, and whether a higher score means more risk (`--higher-is-riskier`).",
)
RANKING_UNSETTLED = Finding(
    "ranking_unsettled",
    "performance",
    "undetermined",
    "high",
    "The AUC of {model} is {auc} on {bad:,} bad rows, neither clearly over nor under the minimum of {minimum:.2f}.",
    "Test it on more rows with a bad outcome, or improve the model.",
)
IMPLAUSIBLE = Finding(
    "is_plausible",
    "performance",
    "concern",
    "high",
    "{Model} has an AUC of {auc}, and above {limit} the outcome has probably leaked into it.",
    "Find the input that is filled in after the outcome, and exclude it.",
    rule="The test AUC is not so high that the outcome has probably leaked",
)
MISCALIBRATED = Finding(
    "is_calibrated",
    "performance",
    "concern",
    "high",
    "{Model} is miscalibrated: {fault}.",
    "Recalibrate it on recent outcomes. If bad loans were oversampled, give `--weight` or `--population-bad-rate`.",
    rule="Where its level sets decisions, the model under review is calibrated",
)
LEVEL_UNSETTLED = Finding(
    "level_unsettled",
    "performance",
    "undetermined",
    "high",
    "On {bad:,} bad rows, an actual-to-expected ratio of {ratio} cannot exclude a PD half or twice the truth.",
    "Test it on more rows with a bad outcome.",
)
LATEST_PERIOD_FAILS = Finding(
    "latest_period_fails",
    "performance",
    "concern",
    "high",
    "{Model} fails in the latest period, {period}: {fault}.",
    "Find what changed, and recalibrate or replace the score.",
)
NOT_TESTED = Finding(
    "no_fair_test",
    "performance",
    "undetermined",
    "high",
    "{Model} was trained on nearly all of the test rows, so they cannot test it.",
    "Add a later period, or approve the current version.",
)
APPROVED_NOT_TESTED = Finding(
    "approved_not_tested",
    "performance",
    "undetermined",
    "high",
    "The approved version uses {features}, which the study no longer has, so only the new champion is reviewed.",
    "Approve the new version, or restore those features.",
)
PERFORMS = Finding("performs", "performance", "clear", "note", "On {rows:,} {noun} its AUC is {auc}{level}.")
CALIBRATION_REMARK = Finding(
    "calibration_is_off",
    "performance",
    "remark",
    "medium",
    "Use {model} to rank applications, and not to forecast a rate: {fault}.",
)
TOLERABLE_ERROR = Finding(
    "calibration_is_tolerable",
    "performance",
    "remark",
    "low",
    "Recalibration could improve {model}: {fault}, though within tolerance at a mean PD of {mean:.1%}.",
)
PERIOD_IS_OFF = Finding(
    "period_is_off",
    "performance",
    "remark",
    "medium",
    "The pooled figures hide how {model} did in {period}: {fault}.",
    "Find what set that period apart, and watch for it in monitoring.",
)
NOT_CONFIRMED = Finding(
    "champion_not_confirmed",
    "performance",
    "remark",
    "medium",
    "{Model} led on held-out training rows, but the test set does not confirm it: {reason}.",
    "Consider the simpler model, which the setting `champion` selects.",
)
BENCHMARK_IS_BETTER = Finding(
    "benchmark_is_better",
    "performance",
    "remark",
    "medium",
    "{Benchmark}, fitted as a benchmark, ranks better than {model}: its test AUC is higher by {gain}.",
)
OTHER_POPULATION = Finding(
    "population_is_stable",
    "performance",
    "remark",
    "medium",
    "{rows} are a different population from {baseline}: {shifts}.",
    "Check that they are the applicants whom the model is meant for.",
    rule="No feature or score has drifted from the training rows",
)
UNLIKE_TRAINING = Finding(
    "unlike_training", "performance", "remark", "note", "Some test values are unlike any in training: {counts}."
)
ALL = (
    *(RANKS_POORLY, RANKS_BACKWARDS, RANKING_UNSETTLED, IMPLAUSIBLE, MISCALIBRATED, LEVEL_UNSETTLED),
    *(LATEST_PERIOD_FAILS, NOT_TESTED, PERFORMS, CALIBRATION_REMARK, NOT_CONFIRMED, BENCHMARK_IS_BETTER),
    *(OTHER_POPULATION, UNLIKE_TRAINING, APPROVED_NOT_TESTED, TOLERABLE_ERROR, PERIOD_IS_OFF),
)
