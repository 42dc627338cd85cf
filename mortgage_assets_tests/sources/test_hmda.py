import io
import zipfile

import pandas as pd
import pytest

from mortgage_assets.sources.hmda import headers
from mortgage_assets.sources.simulate import hmda
from mortgage_assets.warehouse.stage import GateError
from mortgage_assets_tests.support import build, problems, query, real, save, up_to, value, zipped


def records(folder, year=2023, rows=300, seed=0):
    with zipfile.ZipFile(path := hmda.write_year(folder, year, rows, seed)) as archive:
        frame = pd.read_csv(archive.open(archive.namelist()[0]), dtype=str, keep_default_na=False)
    path.unlink()
    return frame


def snapshot(frame):
    return frame.set_axis(headers.SNAPSHOT, axis=1)


def modified(frame):
    spelt = {"applicant_credit_score_type": "applicant_credit_scoring_model"}
    return snapshot(frame).rename(columns=spelt).reindex(columns=headers.MODIFIED_LAR)


def read(folder, text, name="a"):
    return query(
        build(folder / f"home{name}", save(folder / name, **{name: text})),
        "SELECT * EXCLUDE (file) FROM hmda_applications",
    )


def by_pandas(frame, **options):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False))).assign(note="mine").to_csv(**options)


CENSUS = ["msa", "tract_population", "tract_minority_pct", "area_income_usd", "tract_income_pct"]
SHAPES = {
    "snapshot, pipes, zipped": (2023, lambda f: zipped({"x.txt": snapshot(f).to_csv(sep="|", index=False)}), []),
    "modified LAR": (2023, lambda f: modified(f).to_csv(sep="|", index=False, header=False), CENSUS),
    "modified LAR with a header": (2023, lambda f: modified(f).to_csv(index=False), CENSUS),
    "pandas": (2023, by_pandas, []),
    "decimal commas": (2023, lambda f: by_pandas(f, sep=";", decimal=",", index=False), []),
    "reordered, in capitals": (2023, lambda f: "My extract\n\n" + f.iloc[:, ::-1].to_csv(index=False).upper(), []),
    "2017 without a header": (2017, lambda f: f.to_csv(sep="|", index=False, header=False), []),
    "2017 Dynamic": (2017, lambda f: f.iloc[:, :44].to_csv(sep="|", index=False, header=False), []),
    "2017 Modified LAR": (
        2017,
        lambda f: f.iloc[:, :36].assign(as_of_year="2").to_csv(sep="|", index=False, header=False),
        CENSUS[1:],
    ),
    "historic through pandas": (2012, by_pandas, []),
    "historic with labels": (
        2012,
        lambda f: f.assign(action_taken_name="Loan, originated").to_csv(index=False, quoting=1),
        [],
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_rows(tmp_path, shape):
    year, resave, lacks = SHAPES[shape]
    frame = records(tmp_path, year)
    clean, copy = read(tmp_path, frame.to_csv(index=False)), read(tmp_path, resave(frame), "b")
    pd.testing.assert_frame_equal(clean.drop(columns=lacks), copy.drop(columns=lacks))
    assert len(clean) == 300 and clean["tract"].str.len().eq(11).all()


NO_PARTNER = {"co_applicant_race_1": "8", "co_applicant_ethnicity_1": "5", "co_applicant_sex": "5"}
TRAPS = [
    ({"loan_amount": "1.378E7"}, {"loan_amount_usd": 13_780_000}),
    ({"income": "1111"}, {"income_usd": 1_111_000}),
    ({"income": "-171"}, {"income_usd": -171_000}),
    ({"debt_to_income_ratio": ">60%"}, {"dti_pct": 65, "is_exempt": False}),
    (
        {"debt_to_income_ratio": "Exempt", "loan_term": "Exempt", "reverse_mortgage": "1111"},
        {"dti_band": "Exempt", "dti_pct": None, "term_months": None, "is_reverse": None, "is_exempt": True},
    ),
    ({"debt_to_income_ratio": "NA"}, {"dti_band": None}),
    (
        {"discount_points": "", "lender_credits": "NA", "total_loan_costs": "900"},
        {"discount_points_usd": 0, "lender_credits_usd": None},
    ),
    ({"total_units": "5-24"}, {"units": 5, "property_type": "multifamily"}),
    ({"county_code": "NA", "census_tract": "6001423700"}, {"county": "06001", "tract": "06001423700"}),
    (
        {"tract_population": "0", "ffiec_msa_md_median_family_income": "0", "derived_msa_md": "99999"},
        {"area_income_usd": None, "tract_minority_pct": None, "msa": None},
    ),
    ({"applicant_race_1": "21", "applicant_ethnicity_1": "11"}, {"race": "Asian", "ethnicity": "Hispanic or Latino"}),
    (
        {"applicant_race_1": "3", "applicant_race_2": "0", "applicant_race_4": "3"},
        {"race": "Black or African American"},
    ),
    ({"applicant_race_1": "3", "applicant_race_2": "5"}, {"race": "Black or African American"}),
    ({"applicant_race_1": "3", "applicant_race_2": "42"}, {"race": "2 or more minority races"}),
    ({"applicant_race_1": "5", "co_applicant_race_1": "2"}, {"race": "Joint"}),
    ({"applicant_race_1": "6", "co_applicant_race_1": "2"}, {"race": "Race Not Available"}),
    ({"applicant_race_1": ""}, {"race": "Free Form Text Only"}),
    ({"applicant_sex": "6"}, {"sex": "Joint"}),
    ({"occupancy_type": "2", "action_taken": "7"}, {"occupancy": "second home", "is_denied": None}),
]


def test_reported_traps(tmp_path):
    base = snapshot(records(tmp_path)).iloc[0].to_dict() | NO_PARTNER
    found = read(tmp_path, pd.DataFrame([base | given for given, _ in TRAPS]).to_csv(index=False))
    for (given, expected), row in zip(
        TRAPS, found.astype(object).where(found.notna(), None).to_dict("records"), strict=True
    ):
        assert {name: row[name] for name in expected} == expected, given


def test_codes_that_changed_meaning_and_units_before_2018(tmp_path):
    frame = records(tmp_path, 2010).head(1).assign(owner_occupancy="2", loan_purpose="3", loan_amount_000s="00285")
    row = read(tmp_path, frame.to_csv(index=False)).iloc[0]
    assert row[["occupancy", "purpose", "loan_amount_usd"]].tolist() == ["not owner-occupied", "refinance", 285_000]


def test_an_old_modified_lar_takes_its_year_from_its_name(home, tmp_path):
    text = modified(records(tmp_path)).assign(activity_year="2").to_csv(sep="|", index=False, header=False)
    assert "no year either" in problems(home, save(tmp_path / "a", lar=text))
    assert (
        value(build(home, save(tmp_path / "b", lar_2019__txt=text)), "SELECT max(year) FROM hmda_applications") == 2019
    )


def test_unknown_shapes_are_refused(home, tmp_path):
    explorer = ",".join(["action_taken_name", "as_of_year", *(f"c{n}" for n in range(45))]) + "\n" + "x," * 46 + "x\n"
    short = snapshot(records(tmp_path)).iloc[:, :70].to_csv(sep="|", index=False, header=False)
    found = problems(home, save(tmp_path / "in", a=explorer, b=short))
    assert "old HMDA Explorer" in found and "no layout has 70 fields" in found


def test_files_add_up_but_no_row_is_doubled(home, tmp_path):
    first, second, other_year = records(tmp_path), records(tmp_path, seed=1), records(tmp_path, 2022)
    nation = pd.concat([first, first.head(2), other_year])
    files = {
        "nation": nation,
        "same": nation,
        "state": first[first["state_code"] == "NY"],
        "lender": modified(first.head(50)),
        "more": second,
    }
    built = build(home, save(tmp_path / "in", **{name: frame.to_csv(index=False) for name, frame in files.items()}))
    assert query(built, "SELECT count(*) FROM hmda_applications GROUP BY year ORDER BY year").iloc[:, 0].tolist() == [
        300,
        602,
    ]
    assert "state is left out: nation has" in " ".join(built.manifest("hmda_applications", "2023").notes)


def test_a_partial_overlap_is_refused_with_both_names(home, tmp_path):
    frame = records(tmp_path)
    with pytest.raises(GateError, match="north and south have 50 rows in common"):
        build(home, save(tmp_path / "in", north=frame[:200].to_csv(index=False), south=frame[150:].to_csv(index=False)))


def test_originations_only_cannot_support_a_study(home, tmp_path):
    text = records(tmp_path).query("action_taken == '1'").to_csv(index=False)
    built = build(home, save(tmp_path / "in", a=text), only=up_to("study_dataset"))
    assert "originations-only" in built.manifest("study_dataset", "denial").skipped


def test_the_sample_is_uniform_and_not_the_head(home):
    hmda.write_year(home / "raw", 2023, 20_000)
    sample = query(build(home, settings="sample_rows = 2000"), "SELECT record FROM hmda_sample")["record"]
    assert len(sample) == sample.nunique() == 2000
    assert (sample // 5001).value_counts().between(420, 580).all()


def test_real_files_give_the_known_counts_and_the_agencys_own_labels(home):
    built = build(home, real("hmda"))
    counts = query(
        built, "SELECT count(is_denied), count_if(is_denied) FROM hmda_applications GROUP BY year ORDER BY year"
    )
    assert counts.to_numpy().tolist() == [
        [14157, 3436],
        [14043, 3142],
        [14117, 3350],
        [13697, 2809],
        [7330, 974],
        [1239, 379],
    ]
    for path in real("hmda").glob("*.csv"):
        ours = query(
            built, f"SELECT race, ethnicity, sex FROM hmda_applications WHERE file = '{path.name}' ORDER BY record"
        )
        assert (
            ours.to_numpy() == pd.read_csv(path)[["derived_race", "derived_ethnicity", "derived_sex"]].to_numpy()
        ).all()
