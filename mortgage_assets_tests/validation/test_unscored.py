"""Rows that the user's score leaves unscored: finding their codes, and counting them in fairness."""

import numpy as np
import pandas as pd
import pytest

from mortgage_assets.analyses.disparities import coverage
from mortgage_assets.settings.fairness import FairnessSettings
from mortgage_assets.sources.table.special_values import no_score_codes
from mortgage_assets.studies.dataset import Dataset, Study
from mortgage_assets_tests.support import query, study, value
from mortgage_assets_tests.validation.test_validate import VALIDATION, results, scored

_, PD, POINTS = scored()


@pytest.mark.parametrize(
    ("scores", "codes"),
    [
        (POINTS, [0, 9002]),
        (POINTS, [-1, 1, 4, 999]),
        (POINTS.clip(560, 700), []),
        (np.arange(6000) % 101, []),
        (np.arange(6000) % 10 + 1, []),
        (PD.round(5), [-1, 0, 99]),
        (PD.round(2), []),
        ((100 * PD).round(1), [999]),
        (np.append(PD, [1] * 50), []),
    ],
)
def test_every_no_score_code_is_found_and_no_real_score(scores, codes):
    assert no_score_codes(np.append(scores, np.repeat(codes, 200))) == codes


@pytest.mark.parametrize(
    ("black", "white", "rows", "effect"),
    [
        (0.49, 0, 4000, "concern"),
        (1, 0, 4000, "concern"),
        (0.02, 0.3, 4000, "concern"),
        (0.1, 0.1, 4000, "remark"),
        (0.004, 0.001, 100_000, "remark"),
        (0.2, 0, 20, "undetermined"),
    ],
)
def test_a_material_gap_in_who_is_scored_is_never_clear(black, white, rows, effect):
    place = np.tile(np.arange(rows // 2) / (rows // 2), 2)
    is_scored = pd.DataFrame({"is_scored": place >= np.repeat([black, white], rows // 2), "weight": np.nan})
    groups = pd.DataFrame({"race": np.repeat(["Black", "White"], rows // 2)})
    everyone = Dataset(Study("s", "", False, "default", []), is_scored, is_scored[[]], groups)
    assert coverage.assess(everyone, coverage.by_group(everyone, FairnessSettings()))[-1].kind.effect == effect


def test_unscored_rows_reach_the_conclusion_and_the_report_shows_no_small_cell(home):
    table, _, points = scored()
    is_unscored = (table["race"] == "Black") & (table.index % 2 == 0)
    table["vendor"] = np.where(is_unscored, np.where(table.index % 4, 0, 9002), points)
    table.loc[table.index[table["race"] == "White"][:5], ["year", "race"]] = [2012, None]
    built = study(home, table, extra=VALIDATION + "cutoff = 600\nperiod = 'year'\n")
    assert value(built, "SELECT count(*) FROM study_dataset") == (~is_unscored).sum()
    assert results(built) == {"performance": "clear", "model_fairness": "concern"}
    [row] = query(built, "FROM score_coverage").to_dict("records")
    assert row["unscored_share"] == pytest.approx(is_unscored[table["race"] == "Black"].mean())
    report = (built.reports / "own.html").read_text()
    assert "leaves unscored" in report and "declines scores under 600" in report and "test row" not in report
    assert "Not provided" not in report and ">2012<" not in report and '"2012"' not in report
