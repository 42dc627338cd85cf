import shutil

import dagster as dg
import pytest

from mortgage_assets.defs import graph, runner
from mortgage_assets.defs.instance import open_instance
from mortgage_assets.pipeline import plan
from mortgage_assets.sources import inventory
from mortgage_assets.sources.freddie import VINTAGES
from mortgage_assets.sources.simulate import freddie
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.step import STUDIES
from mortgage_assets_tests.loan_files import origination, vintage
from mortgage_assets_tests.support import ROOT, mortgage, save, value

LOANS, ROWS = vintage()


def stale(root):
    found = inventory.scan(home := Home(root))
    every = plan.partitions(home, found)
    return {p.key: list(steps) for p in every if (steps := plan.out_of_date(home, p, found))}


def test_the_graph_is_sound_and_described(home):
    definitions = graph.definitions(home)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.path[0]: spec for spec in definitions.resolve_all_asset_specs()}
    assert {
        "freddie_performance",
        "hmda_sample",
        "transitions",
        "scorecard",
        "reason_codes",
        "bias_audit",
        "report",
    } <= specs.keys()
    assert all(spec.description for spec in specs.values())
    assert all(job.description for job in definitions.jobs) and definitions.resolve_sensor_def("new_data").description
    assert "mortgage_assets.definitions" in (ROOT / "workspace.yaml").read_text()


def test_a_failed_gate_blocks_its_partition_alone_and_dagster_shows_it(home):
    other = vintage(quarter="F20Q1")
    save(home / "raw", a=LOANS, b=ROWS, c=other[0] + origination("F20Q10000001"), d=other[1])
    outcome = runner.run(Home(home), workers=1)
    assert outcome.exit_code == 1 and "unique_key" in outcome.failures[plan.Partition(VINTAGES, "2020")].message
    assert value(home, "SELECT list(DISTINCT vintage)::VARCHAR FROM freddie_cohorts") == "[2019]"
    with open_instance(Home(home)) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("freddie_cohorts")) == {"2019"}
        [record] = instance.fetch_materializations(dg.AssetKey("freddie_performance"), 5).records
        assert record.asset_materialization.metadata["dagster/row_count"].value == 560
        assert "F19Q10000001" not in str(record.asset_materialization.metadata)
        key = dg.AssetCheckKey(dg.AssetKey("freddie_originations"), "unique_key")
        checks = instance.event_log_storage.get_asset_check_execution_history(key, 9)
        assert {check.partition: check.status.value for check in checks} == {"2019": "SUCCEEDED", "2020": "FAILED"}


def test_only_what_changed_is_out_of_date(simulated, home):
    shutil.copytree(simulated.root, home)
    assert stale(home) == {}
    (home / "raw" / "sample_2007.zip").rename(home / "raw" / "renamed.zip")
    assert stale(home) == {}
    (home / "mortgage.toml").write_text("[studies.delinquency.costs]\nlgd = 0.3")
    [(study, steps)] = stale(home).items()
    assert study == "delinquency" and steps[0] == "cutoffs" and "report" in steps and "predictions" not in steps
    (home / "mortgage.toml").unlink()
    freddie.write_vintage(home / "raw", 2009, 500, cutoff=2012 * 12)
    outcome = runner.run(Home(home), workers=1)
    assert [partition.key for partition in outcome.built] == ["2009", "delinquency"] and not outcome.exit_code
    assert not runner.run(Home(home)).built


def test_a_misspelt_column_in_the_settings_is_a_usage_error(own_copy):
    own_copy.settings_file.write_text(own_copy.settings_text() + "exclude = ['incom']")
    outcome = runner.run(Home(own_copy.root))
    assert outcome.exit_code == 2 and "Did you mean 'income'" in next(iter(outcome.failures.values())).message


def test_a_failure_is_not_cleared_by_the_steps_that_run_after_it(own_copy):
    before = own_copy.settings_text()
    own_copy.settings_file.write_text(before + "costs.lgd = 0.3\nreasons.wording.incom = 'Low'")
    [failed] = runner.run(Home(own_copy.root)).failures.values()
    assert "Did you mean 'income'" in failed.message and failed.exit_code == 2
    own_copy.settings_file.write_text(before)
    assert not runner.run(Home(own_copy.root)).exit_code and not plan.failure(own_copy, plan.Partition(STUDIES, "own"))


def test_telemetry_is_off_whatever_the_folder_is_called(tmp_path):
    with open_instance(Home(tmp_path / "loans [2026]")) as instance:
        assert not instance.telemetry_enabled
    assert "without brackets" in mortgage(tmp_path / "loans [2026]", "ui", code=2).stderr


@pytest.mark.parametrize("name", ["warehouse/metrics/own.parquet", "reports/own.html"])
def test_a_deleted_file_is_built_again(own_copy, name):
    (own_copy.root / name).unlink()
    assert runner.run(own_copy).built and (own_copy.root / name).exists()
