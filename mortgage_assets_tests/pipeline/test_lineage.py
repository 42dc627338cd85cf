"""A step reads only what it declares, so an incremental build equals a clean one."""

import shutil
from dataclasses import replace

import pytest
from pydantic import BaseModel

from mortgage_assets.analyses.performance.tables import METRICS
from mortgage_assets.pipeline import execution, lineage, plan
from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.settings import StudySettings
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.declared import UndeclaredRead
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.stage import Stage
from mortgage_assets.warehouse.step import STUDIES
from mortgage_assets_tests.support import applicants, build, query, study


def built_at(home, key):
    steps = [name for name in all_steps() if home.manifest(name, key)]
    return {name: home.manifest_file(name, key).stat().st_ino for name in steps}


def outputs(home):
    return {name: manifest.hashes for name in all_steps() if (manifest := home.manifest(name, "own"))}


def test_a_step_cannot_read_what_it_does_not_declare(own):
    step = replace(all_steps()["predictions"], settings=("scorecard.pdo",), files="")
    with Stage(own, step, "own", lineage.inputs_of(own, step, "own")) as stage:
        assert stage.study.scorecard.pdo == 20
        for read in (
            lambda: stage.inputs.read(METRICS, "own"),
            lambda: stage.inputs.manifest("cutoffs", "own"),
            lambda: stage.inputs.study_file("own", "roc.vl.json"),
            lambda: stage.study.costs,
            lambda: stage.study.scorecard.base_odds,
            lambda: stage.seed,
            lambda: stage.home,
        ):
            with pytest.raises(UndeclaredRead):
                read()


def test_every_setting_of_a_study_is_declared_by_a_step():
    declared = {name for step in all_steps().values() for name in step.settings}
    for name, field in StudySettings.model_fields.items():
        is_section = isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel)
        if is_section and name not in declared:
            assert {f"{name}.{inner}" for inner in field.annotation.model_fields} <= declared
        else:
            assert name in declared or name == "enabled"


def test_an_incremental_build_equals_a_clean_one_after_each_change(tmp_path):
    table, settings = applicants(500), ""
    home = study(tmp_path / "incremental", table)
    changes = ["scorecard.pdo = 40", "costs.lgd = 0.6", "fairness.min_air = 0.95", "exclude = ['income']", None]
    for number, change in enumerate(changes):
        if change:
            settings += f"{change}\n"
        else:
            table = applicants(520, seed=1)
        before = outputs(home)
        home = study(home.root, table, extra=settings)
        assert outputs(home) != before
        assert outputs(home) == outputs(study(tmp_path / f"clean{number}", table, extra=settings)), change


def test_the_recommendation_alone_is_never_go(tmp_path):
    home = study(tmp_path, applicants(500), "study_dataset")
    execution.refresh(home, all_steps()["recommendations"], "own")
    assert set(query(home, "FROM recommendations")["recommendation"]) == {"no-go"}
    assert set(query(home, "FROM conclusions")["result"]) == {"undetermined"}


def test_a_new_horizon_retrains_no_other_study(simulated, home):
    shutil.copytree(simulated.root, home)
    before = built_at(Home(home), "delinquency")
    changed = build(home, only=None, settings="horizons_months = [18]")
    assert 18 in set(query(changed, "FROM freddie_cohorts")["horizon_months"])
    after = built_at(changed, "delinquency")
    assert after["study_dataset"] != before["study_dataset"]
    assert all(after[step.name] == before[step.name] for step in all_steps().values() if "model" in step.provides)


def test_a_new_version_of_a_step_rebuilds_it_and_nothing_before_it(own, monkeypatch):
    step = all_steps()["cutoffs"]
    monkeypatch.setitem(all_steps(), "cutoffs", replace(step, version=step.version + 1))
    stale = plan.out_of_date(own, plan.Partition(STUDIES, "own"), inventory.remembered(own))
    assert stale["cutoffs"] == "mortgage-assets changed" and "report" in stale and "predictions" not in stale
