"""Do economic series add anything, using only what had been published when a loan was made?"""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from mortgage_assets.analyses.experiments.bench import Bench
from mortgage_assets.errors import Skip
from mortgage_assets.models.model import read_model
from mortgage_assets.models.training import quick_copy
from mortgage_assets.sources.economy.series import load_series
from mortgage_assets.sources.freddie.layouts import quarter_names
from mortgage_assets.stats.logistic import fit_logistic, with_intercept
from mortgage_assets.stats.ranking import delong, two_sided_p
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import Feature
from mortgage_assets.warehouse.stage import Stage

PUBLICATION_MONTHS, MAX_AGE_DAYS = 2, 400


def known_at(series: pd.Series, starts: pd.DatetimeIndex) -> pd.DataFrame:
    """The latest level and its growth over a year. A figure counts two months after the end of the period it covers."""
    months = max(1, round(series.index.to_series().diff().median().days / 30.4)) if len(series) > 1 else 12
    known = series.set_axis(series.index + pd.DateOffset(months=months + PUBLICATION_MONTHS))
    known = known[~known.index.duplicated(keep="last")]
    now, before = (
        known.reindex(when, method="ffill", tolerance=pd.Timedelta(days=MAX_AGE_DAYS)).to_numpy()
        for when in (starts, starts - pd.DateOffset(years=1))
    )
    return pd.DataFrame({"level": now, "growth": now / np.where(before, before, np.nan) - 1})


def _starts(data: Dataset) -> pd.DatetimeIndex:
    """When each row's period began; for Freddie Mac, its origination quarter."""
    codes, labels = pd.factorize(
        pd.Series(quarter_names(pa.array(data.rows["row_id"].tolist())))
        if data.study.source == "freddie"
        else data.rows["period"]
    )
    if not labels.str.fullmatch(r"(19|20)\d\d(Q[1-4]|-\d\d)?").all():
        raise Skip("its rows have no years or dates to join the series by")
    return pd.DatetimeIndex([pd.Period(label).start_time for label in labels])[codes]


def build(stage: Stage) -> None:
    if not (series := load_series(stage.home)):
        raise Skip("the home has no economic series; put FRED downloads in its raw folder")
    bench = Bench(stage)
    starts, y = [_starts(part) for part in (bench.train, bench.test)], bench.test.y
    train, test = (
        pd.concat([known_at(s, when).add_prefix(f"{n} ") for n, s in series.items()], axis=1) for when in starts
    )
    if not (
        usable := [c for c in train if train[c].nunique() > 1 and train[c].notna().all() and test[c].notna().all()]
    ):
        raise Skip("no series covers its periods and varies within the training periods")
    card = read_model(stage.inputs, stage.key, "scorecard")
    fitted, unseen, changes = card.margin(bench.train.X), card.margin(bench.test.X), {}
    plain = expit(unseen + fit_logistic(np.ones((len(fitted), 1)), bench.train.y, offset=fitted)[0][0])
    for name in usable:
        own, later = (
            with_intercept(((part[name] - train[name].mean()) / train[name].std()).to_numpy()) for part in (train, test)
        )
        p = expit(unseen + later @ fit_logistic(own, bench.train.y, offset=fitted)[0])
        changes[name] = ((y - p) ** 2).mean() / ((y - plain) ** 2).mean() - 1
        bench.add(
            f"scorecard + {name}", bench.protocol, len(fitted), "relative change in Brier score", value=changes[name]
        )
    model, scores = read_model(stage.inputs, stage.key, "lightgbm"), []
    for variant, added in (("LightGBM", []), ("LightGBM + all series", usable)):
        booster = quick_copy(model, model.features + [Feature(name, "number", name) for name in added], bench.seed)
        scores.append(
            booster.fit(bench.train.X.join(train[added]), bench.train.y).predict_proba(bench.test.X.join(test[added]))[
                :, 1
            ]
        )
        bench.judge(variant, len(fitted), y, scores[-1], scores[-1] > 0.5)
    gain, error = delong(y, scores[1], scores[0])
    bench.add(
        "LightGBM + all series",
        "difference",
        len(fitted),
        "auc",
        **gain._asdict(),
        p_value=float(two_sided_p(gain.value, error)),
    )
    bench.finish(
        f"{len(usable)} levels and growth rates together change the test AUC by {gain.value:+.3f} ({gain.low:+.3f} to "
        f"{gain.high:+.3f}), so they {'add something' if gain.low > 0 else 'are not shown to add anything'} to the "
        f"ranking. Singly, {sum(change < 0 for change in changes.values())} of them lower the scorecard's Brier score. "
        f"They take only {starts[0].nunique()} values in training, so the evidence is that many periods, however many "
        "loans there are. Each is as known two months after its period ended, but as revised since."
    )
