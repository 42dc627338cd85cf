"""Do economic series add anything, using only what had been published when a loan was made?"""

import numpy as np
import pandas as pd
from scipy.special import expit

from mortgage_assets.analyses.experiments.bench import Bench
from mortgage_assets.errors import Skip
from mortgage_assets.models.interface import baseline_name, challenger_names
from mortgage_assets.models.model import Model, read_model
from mortgage_assets.sources.economy.tables import ECONOMIC_SERIES, NATION
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.stats.logistic import fit_logistic, with_intercept
from mortgage_assets.stats.ranking import Estimate, delong, or_ones, two_sided_p
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

PUBLICATION_MONTHS = 2
MAX_AGE_DAYS = 400
"""A figure that is older than this says nothing about the present."""
DAYS_IN_MONTH = 30.4


def known_at(series: pd.Series, starts: pd.DatetimeIndex) -> pd.DataFrame:
    """The latest level and its growth over a year. A figure counts two months after the end of the period it covers."""
    period_months = 12
    if len(series) > 1:
        period_months = max(1, round(series.index.to_series().diff().median().days / DAYS_IN_MONTH))
    known = series.set_axis(series.index + pd.DateOffset(months=period_months + PUBLICATION_MONTHS))
    known = known[~known.index.duplicated(keep="last")]

    def latest(dates: pd.DatetimeIndex) -> np.ndarray:
        return known.reindex(dates, method="ffill", tolerance=pd.Timedelta(days=MAX_AGE_DAYS)).to_numpy()

    now = latest(starts)
    year_before = latest(starts - pd.DateOffset(years=1))
    return pd.DataFrame({"level": now, "growth": now / np.where(year_before == 0, np.nan, year_before) - 1})


def _national_series(stage: Stage, is_study_simulated: bool) -> dict[str, pd.Series]:
    """By name, each indexed by the first day of its periods. Invented series are no evidence about real loans."""
    rows = stage.inputs.read(ECONOMIC_SERIES)
    rows = rows[(rows["area"] == NATION) & (is_study_simulated | ~rows["is_simulated"])]
    return {
        str(name): pd.Series(part["value"].to_numpy(), pd.to_datetime(part["date"]))
        for name, part in rows.groupby("series")
    }


def _starts(stage: Stage, data: Dataset) -> pd.DatetimeIndex:
    """When each row's period began; for an agency's loan, its origination quarter."""
    periods = data.rows["period"]
    if origination_quarters := SOURCES[data.study.source].offer("origination_quarters"):
        periods = origination_quarters(stage.inputs, data.rows["row_id"])
    codes, labels = pd.factorize(periods)
    if not labels.str.fullmatch(r"(19|20)\d\d(Q[1-4]|-\d\d)?").all():
        raise Skip("its rows have no years or dates to join the series by")
    return pd.DatetimeIndex([pd.Period(label).start_time for label in labels])[codes]


def _indicators(series: dict[str, pd.Series], starts: pd.DatetimeIndex) -> pd.DataFrame:
    return pd.concat([known_at(values, starts).add_prefix(f"{name} ") for name, values in series.items()], axis=1)


def build(stage: Stage) -> None:
    bench = Bench(stage)
    series = _national_series(stage, bench.data.study.is_simulated)
    if not series:
        raise Skip("the home has no national economic series; give FRED downloads to `mortgage run`")
    train_starts = _starts(stage, bench.train)
    train = _indicators(series, train_starts)
    test = _indicators(series, _starts(stage, bench.test))
    usable = [name for name in train if train[name].nunique() > 1 and train[name].notna().all()]
    usable = [name for name in usable if test[name].notna().all()]
    if not usable:
        raise Skip("no series covers its periods and varies within the training periods")
    baseline = read_model(stage.inputs, stage.key, baseline_name())
    improved = _add_each(bench, baseline, train[usable], test[usable])
    challengers = [name for name in challenger_names() if stage.key in stage.inputs.built(name)]
    flexible = read_model(stage.inputs, stage.key, challengers[-1]) if challengers else baseline
    gain = _add_all(bench, flexible, train[usable], test[usable])
    bench.finish(
        f"{len(usable)} levels and growth rates together change the test AUC by {gain.value:+.3f} ({gain.low:+.3f} to "
        f"{gain.high:+.3f}), so they {'add something' if gain.low > 0 else 'are not shown to add anything'} to the "
        f"ranking. Singly, {improved} of them lower the {baseline.title}'s Brier score. They take only "
        f"{train_starts.nunique()} values in training, so the evidence is that many periods, however many loans "
        "there are. Each is as known two months after its period ended, but as revised since."
    )


def _add_each(bench: Bench, model: Model, train: pd.DataFrame, test: pd.DataFrame) -> int:
    """Add one indicator at a time to the model's margin. Returns how many lower the test Brier score."""
    train_margin = model.margin(bench.train.X)
    test_margin = model.margin(bench.test.X)
    weights = or_ones(bench.train.weights, len(train))

    def brier_score(train_design: np.ndarray, test_design: np.ndarray) -> float:
        coefficients, _ = fit_logistic(train_design, bench.train.y, weights, offset=train_margin)
        errors = bench.test.y - expit(test_margin + test_design @ coefficients)
        return float(np.average(errors**2, weights=bench.test.weights))

    without = brier_score(np.ones((len(train), 1)), np.ones((len(test), 1)))
    improved = 0
    for name in train:
        designs = [((part[name] - train[name].mean()) / train[name].std()).to_numpy() for part in (train, test)]
        change = brier_score(*map(with_intercept, designs)) / without - 1
        bench.add(f"{model.title} + {name}", bench.protocol, len(train), "relative change in Brier score", value=change)
        improved += change < 0
    return improved


def _add_all(bench: Bench, model: Model, train: pd.DataFrame, test: pd.DataFrame) -> Estimate:
    """Refit the model with and without every indicator. Returns the gain in test AUC."""
    with_series = f"{model.title} + all series"
    scores = {}
    for variant, added in ((model.title, []), (with_series, list(train))):
        features = model.features + [Feature(name, "number", name) for name in added]
        refitted = model.refit(
            bench.train.X.join(train[added]), bench.train.y, bench.train.weights, features, bench.seed
        )
        scores[variant] = refitted.probability(bench.test.X.join(test[added]))
        bench.judge(variant, len(train), bench.test.y, scores[variant], scores[variant] > 0.5)
    gain, error = delong(bench.test.y, scores[with_series], scores[model.title], weights=bench.test.weights)
    p_value = float(two_sided_p(gain.value, error))
    bench.add(with_series, "difference", len(train), "auc", **gain._asdict(), p_value=p_value)
    return gain
