"""How often each reason is given, and which need the user's wording or make no credit sense."""

import numpy as np
import pandas as pd

from mortgage_assets.scoring.decider import Decider, Subject
from mortgage_assets.scoring.fields import Field
from mortgage_assets.scoring.reasons import NOBODY_QUALIFIES, Wording
from mortgage_assets.studies.dataset import Dataset
from mortgage_assets.studies.features import MIN_PEOPLE

USUAL_SHARE = 0.4
"""Under this share, the commonest of several even categories is not what applicants usually have."""
COLUMNS = ["code", "feature", "wording", "n", "principal", "share", "needs_wording", "doubt", "rows"]


def _template(decider: Decider, subject: Subject, cell: float) -> str:
    """The sentence without the applicant's own number. A category is held by ten people or more, and is named."""
    if subject.is_nobody_qualifies:
        return NOBODY_QUALIFIES
    if subject.rule is not None:
        return decider.rules.knock_outs[subject.rule].reason
    own, wording = decider.fields[subject.column], decider.rules.wordings[subject.column]
    case = wording.case(own, cell)
    if own.is_category or case in ("unknown", "special"):
        return wording.say(own, cell)[0]
    return str(getattr(wording, case))


def _doubt(own: Field, wording: Wording, cells: np.ndarray, train: Dataset) -> str | None:
    """Why citing these values of a feature may make no credit sense, judged by the training rows' outcomes."""
    column, case = own.encode(train.X[own.name]), wording.case(own, float(cells[0]))
    is_quantity = ~np.isnan(column) & ~np.isin(column, own.feature.special)
    others = np.ones(len(column), bool)
    if case == "unknown":
        alike = np.isnan(column)
    elif case == "special" or own.is_category:
        alike = np.isin(column, cells)
    elif case == "other":
        return "The value is in the feature's safest range."
    else:
        cut = np.median(cells)
        alike, others = is_quantity & (column >= cut if case == "high" else column <= cut), is_quantity
    others = others & ~alike
    if min(alike.sum(), others.sum()) >= MIN_PEOPLE:
        weights = np.ones(len(column)) if train.weights is None else train.weights
        own_rate, other_rate = (np.average(train.y[rows], weights=weights[rows]) for rows in (alike, others))
        if own_rate <= other_rate:
            return f"Such training rows did no worse than the others: {own_rate:.1%} against {other_rate:.1%}."
    is_commonest = own.is_category and case == "other" and cells[0] == 0  # A profile lists that one first.
    if is_commonest and alike.mean() >= USUAL_SHARE:
        return f"It is the commonest value, held by {alike.mean():.0%} of the training rows."
    return None


def summarize(decider: Decider, reasons: pd.DataFrame, train: Dataset, weights: np.ndarray | None) -> pd.DataFrame:
    """A row for each sentence, commonest first. `rows` has the positions of the test rows that are given it."""
    declined = reasons["row"].unique()
    total = len(declined) if weights is None else weights[declined].sum()
    distinct = reasons[["subject", "cell"]].drop_duplicates()
    pairs = zip(distinct["subject"].tolist(), distinct["cell"].tolist(), strict=True)
    distinct["wording"] = [_template(decider, decider.subjects[number], cell) for number, cell in pairs]
    found = []
    for (_, wording), given in reasons.merge(distinct, on=["subject", "cell"]).groupby(["subject", "wording"]):
        subject, rows = decider.subjects[given["subject"].iloc[0]], given["row"].to_numpy()
        needs_wording, doubt = False, None
        if subject.rule is None and not subject.is_nobody_qualifies:
            own, sentences = decider.fields[subject.column], decider.rules.wordings[subject.column]
            needs_wording = sentences.case(own, float(given["cell"].iloc[0])) in sentences.generic_cases
            doubt = _doubt(own, sentences, given["cell"].to_numpy(), train)
        found.append(
            {
                "code": given["code"].iloc[0],
                "feature": given["feature"].iloc[0],
                "wording": wording,
                "n": len(rows),
                "principal": int((given["rank"] == 1).sum()),
                "share": (len(rows) if weights is None else weights[rows].sum()) / total,
                "needs_wording": needs_wording,
                "doubt": doubt,
                "rows": rows,
            }
        )
    summary = pd.DataFrame(found, columns=COLUMNS).astype({"needs_wording": bool})
    return summary.sort_values("n", ascending=False, kind="stable")
