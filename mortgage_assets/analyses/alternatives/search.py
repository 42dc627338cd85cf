"""Search for a less discriminatory model. No candidate sees a protected attribute or has a cut-off by group."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mortgage_assets.analyses.alternatives.tables import ALTERNATIVES
from mortgage_assets.analyses.disparities.tables import DISPARITIES
from mortgage_assets.analyses.performance.verdict import NAMES, champion
from mortgage_assets.analyses.policy.cutoffs import riskiest, shown_thresholds
from mortgage_assets.errors import Skip
from mortgage_assets.models import BOOSTERS, MODELS
from mortgage_assets.models.boosting.estimator import Recipe
from mortgage_assets.models.boosting.tuning import validation_folds
from mortgage_assets.models.model import read_model
from mortgage_assets.models.predictions import load_predictions
from mortgage_assets.models.scorecard.estimator import Scorecard
from mortgage_assets.models.training import quick_copy
from mortgage_assets.stats.ranking import auc
from mortgage_assets.studies.dataset import Dataset, load_dataset
from mortgage_assets.warehouse.stage import Stage

MAX_ROWS, MAX_REMOVALS_TRIED, MAX_REMOVED, MIN_AIR_GAIN = 100_000, 15, 2, 0.005


class Search:
    """A candidate is one changed setting: `exclude`, `champion`, `scorecard.max_bins` or `boosting.max_depth`."""

    def __init__(self, stage: Stage, model: str, gaps: pd.DataFrame, decline_rate: float) -> None:
        self.stage, self.model, self.gaps, self.decline_rate = stage, model, gaps, decline_rate
        self.boosters = {name: read_model(stage.inputs, stage.key, name) for name in BOOSTERS}

    def measure(self, change: dict[str, Any], fit: Dataset, held: Dataset) -> tuple[float, float]:
        """AUC, and the lowest approval ratio among the groups with a disparity."""
        features = [feature for feature in fit.study.features if feature.name not in change.get("exclude", ())]
        estimator: Any
        if (name := change.get("champion", self.model)) == "scorecard":
            settings = self.stage.study.scorecard
            kept = {
                p: {k: v for k, v in getattr(settings, p).items() if k not in change.get("exclude", ())}
                for p in ("edges", "special")
            }
            bins = {"max_bins": change.get("scorecard.max_bins", settings.max_bins)}
            estimator = Scorecard(settings=settings.model_copy(update=kept | bins), features=features)
        else:
            estimator = quick_copy(self.boosters[name], features, self.stage.seed)
            recipe: Recipe = estimator.recipe
            estimator.recipe = replace(recipe, depth=min(recipe.depth, change.get("boosting.max_depth", recipe.depth)))
        scores = estimator.fit(fit.X, fit.y).decision_function(held.X)
        is_approved = pd.Series(~riskiest(scores, round(self.decline_rate * len(scores))))
        ratios = []
        for gap in self.gaps.itertuples():
            rates = is_approved.groupby(held.groups[gap.attribute], observed=True).mean()
            ratios.append(rates.get(gap.group_name, np.nan) / (rates.get(gap.reference) or np.nan))
        return auc(held.y, scores), pd.Series(ratios).min()

    def run(self, fit: Dataset, held: Dataset) -> pd.DataFrame:
        tolerance, log = self.stage.study.fairness.auc_tolerance, list[dict[str, Any]]()

        def attempt(changes: list[dict[str, Any]]) -> pd.DataFrame:
            for change in changes:
                area, air = self.measure(change, fit, held)
                log.append({"change": change, "auc": area, "air": air})
            found = pd.DataFrame(log)
            return found.assign(is_fit=found["auc"] >= log[0]["auc"] - tolerance)

        is_card = self.model == "scorecard"
        coarser = (
            [{"scorecard.max_bins": n} for n in (3, 5)] if is_card else [{"boosting.max_depth": n} for n in (1, 2)]
        )
        attempt([{}, *({"champion": name} for name in MODELS if name != self.model), *coarser])
        names, removed = [feature.name for feature in fit.study.features][:MAX_REMOVALS_TRIED], list[str]()
        for _ in range(min(MAX_REMOVED, len(names) - 1)):
            tried = [{"exclude": [*removed, name]} for name in names if name not in removed]
            latest = attempt(tried).tail(len(tried)).query("is_fit").dropna()
            if latest.empty:
                break
            removed = latest.at[latest["air"].idxmax(), "change"]["exclude"]
        return attempt([])

    def spell(self, change: dict[str, Any]) -> str:
        whole = {
            name: self.stage.study.exclude + value if name == "exclude" else value for name, value in change.items()
        }
        return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in whole.items())


def build(stage: Stage) -> None:
    home, best = stage.inputs, champion(stage.inputs, stage.key)
    data, shown = load_dataset(home, stage.key), shown_thresholds(home, stage.key)
    whole = [attribute.name for attribute in data.study.attributes if not attribute.parts]
    rows = home.read(DISPARITIES, stage.key).query("verdict == 'disparity' and note != 'not given'")
    for name in sorted(MODELS, key=lambda name: name != best):
        scope = "illustrative" if shown[name][1] else "all"
        if len(gaps := rows[(rows["decider"] == name) & (rows["scope"] == scope) & rows["attribute"].isin(whole)]):
            break
    else:
        raise Skip("no model shows a disparity")
    gaps = gaps[gaps["is_main"]] if gaps["is_main"].any() else gaps  # A tiny group's ratio is mostly noise.
    held_out = load_predictions(home, stage.key)[name]["held_out_probability"].dropna()
    search = Search(stage, name, gaps, float((held_out >= shown[name][0]).mean()))
    train, test = data.split("train").at_most(MAX_ROWS, stage.seed), data.split("test")
    log = search.run(*(train.take(part) for part in validation_folds(train, stage.seed)[0]))
    log["is_on_frontier"] = [not ((log["auc"] > r.auc) & (log["air"] > r.air)).any() for r in log.itertuples()]
    better = log[log["is_fit"] & (log["air"] >= log.at[0, "air"] + MIN_AIR_GAIN)]
    log["is_chosen"] = log.index == (better["air"].idxmax() if len(better) else -1)
    log["setting"] = log["change"].map(search.spell)
    for place in [0, *log.index[log["is_chosen"]]]:
        log.loc[place, ["test_auc", "test_air"]] = search.measure(log.at[place, "change"], train, test)
    stage.write(ALTERNATIVES, log.drop(columns=["change", "is_fit"]).assign(model=name))
    message = f"None of {len(log) - 1} alternatives to {NAMES[name]} is fairer within the AUC tolerance."
    for new in log[log["is_chosen"]].itertuples():
        old = log.loc[0]
        change = (
            f"on the test set the lowest approval ratio goes from {old.test_air:.3f} to {new.test_air:.3f} "
            f"and the AUC from {old.test_auc:.3f} to {new.test_auc:.3f}"
        )
        is_confirmed = new.test_air >= old.test_air + MIN_AIR_GAIN
        if is_confirmed and new.test_auc >= old.test_auc - stage.study.fairness.auc_tolerance:
            message = f"A less discriminatory alternative to {NAMES[name]} exists: with `{new.setting}`, {change}."
            stage.finding("medium", "alternative_exists", message)
        else:
            message = f"The best of {len(log) - 1} alternatives, `{new.setting}`, is not confirmed: {change}."
    stage.facts["summary"] = message
