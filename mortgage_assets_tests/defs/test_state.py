"""What Dagster shows of a home, with the sensor's ticks and manual runs driven in this process."""

import shutil

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._core.loader import LoadingContextForTest

from mortgage_assets.cli import main
from mortgage_assets.defs import automation, graph, keys, observing
from mortgage_assets.defs.instance import open_instance
from mortgage_assets.pipeline import plan
from mortgage_assets.sources.freddie import VINTAGES
from mortgage_assets.warehouse.home import Home
from mortgage_assets_tests.loan_files import origination, vintage
from mortgage_assets_tests.support import save, value, zipped

LOANS, ROWS = vintage()
WHOLE = zipped({"sample_orig_2019.txt": LOANS, "sample_svcg_2019.txt": ROWS})


class Dagster:
    """A home's instance and definitions, as the UI has them."""

    def __init__(self, root, instance):
        self.root, self.instance, self.cursor = root, instance, None
        self.definitions = graph.definitions(root)

    def materialize(self, job, key, assets=None, tags=None):
        options = {"partition_key": key, "asset_selection": assets, "tags": tags, "raise_on_error": False}
        return self.definitions.resolve_job_def(job).execute_in_process(instance=self.instance, **options)

    def tick(self):
        context = dg.build_sensor_context(instance=self.instance, cursor=self.cursor)
        result = automation.look_for_work(context, graph.Warehouse(root=str(self.root)))
        self.cursor = result.cursor
        for run in result.run_requests or ():
            self.materialize(run.job_name, run.partition_key, run.asset_selection, run.tags)
        return [run.partition_key for run in result.run_requests or ()]

    def checks(self, asset):
        """The latest evaluation of each of an asset's checks that has one."""
        wanted = [
            key for key in self.definitions.resolve_asset_graph().asset_check_keys if key.asset_key.path == [asset]
        ]
        latest = self.instance.event_log_storage.get_latest_asset_check_execution_by_key(wanted)
        return {key.name: record for key, record in latest.items()}

    def failed_checks(self, asset):
        records = self.checks(asset).items()
        return {name: record.evaluation.description for name, record in records if record.status.value == "FAILED"}

    def color(self, asset, key):
        status = self.instance.get_status_by_partition(dg.AssetKey(asset), [key], keys.partitions_of(VINTAGES))
        return status[key].value

    def stale_causes(self, asset, key):
        loading = LoadingContextForTest(self.instance)
        resolver = CachingStaleStatusResolver(self.instance, self.definitions.resolve_asset_graph(), loading)
        with partition_loading_context(dynamic_partitions_store=self.instance):
            causes = resolver.get_stale_causes(dg.AssetKey(asset), key)
        return [cause.dependency.asset_key.to_user_string() for cause in causes]


@pytest.fixture
def dagster(home):
    with open_instance(Home(home)) as instance:
        yield Dagster(home, instance)


def test_the_sensor_waits_for_files_to_settle_and_builds_data_before_studies(dagster, home):
    save(home / "raw", a=LOANS, b=ROWS[:500])
    assert dagster.tick() == []
    save(home / "raw", b=ROWS)
    assert [dagster.tick() for _ in range(4)] == [[], ["2019"], ["delinquency"], []]
    assert not dagster.instance.get_materialized_partitions(dg.AssetKey("scorecard"))
    assert not dagster.instance.get_materialized_partitions(dg.AssetKey("study_dataset"))
    assert {record.status.value for record in dagster.checks("bias_audit").values()} == {"PLANNED"}


def test_a_failure_is_one_check_is_not_tried_again_and_clears_on_repair(dagster, home):
    save(home, mortgage__toml="studies.delinquency.enabled = false")
    save(home / "raw", a=LOANS, b=ROWS)
    assert [dagster.tick() for _ in range(2)] == [[], ["2019"]]
    save(home / "raw", a=LOANS + origination("F19Q10000001"))
    assert [dagster.tick() for _ in range(3)] == [[], ["2019"], []]
    assert list(dagster.failed_checks("freddie_originations")) == ["unique_key"]
    assert dagster.color("freddie_cohorts", "2019") == "FAILED"
    assert value(home, "SELECT count(*) FROM freddie_originations") == 40
    save(home / "raw", a=LOANS)
    assert [dagster.tick() for _ in range(3)] == [[], ["2019"], []]
    assert dagster.color("freddie_cohorts", "2019") == "MATERIALIZED"
    assert not dagster.failed_checks("freddie_originations")
    assert not plan.failure(Home(home), plan.Partition(VINTAGES, "2019"))


def test_bad_input_fails_a_check_that_names_the_file(dagster, home):
    save(home / "raw", cut__zip=WHOLE[:-50], recipes__csv="dish,minutes\nsoup,20\n", whole__zip=WHOLE)
    observing.look(home, dagster.instance)
    failed = dagster.failed_checks("input_files")
    assert "cut.zip" in failed["every_file_can_be_read"] and "recipes.csv" in failed["every_file_is_in_use"]
    for name in ("cut.zip", "recipes.csv"):
        (home / "raw" / name).unlink()
    observing.look(home, dagster.instance)
    assert not dagster.failed_checks("input_files")
    (home / "raw" / "whole.zip").unlink()
    observing.look(home, dagster.instance)
    assert "whole.zip is out of reach" in dagster.failed_checks("input_files")["every_file_is_in_use"]


def test_a_manual_run_builds_the_file_that_is_there_now_despite_bad_settings(dagster, home):
    save(home / "raw", sample_2019__zip=WHOLE)
    observing.look(home, dagster.instance)
    more = vintage(range(1, 61))
    save(home / "raw", sample_2019__zip=zipped({"sample_orig_2019.txt": more[0], "sample_svcg_2019.txt": more[1]}))
    save(home, mortgage__toml="studies.delinquency.costs.lgd = 35")
    dg.Definitions.validate_loadable(graph.definitions.__wrapped__(home))
    assert dagster.materialize("build_vintage", "2019").success
    assert value(home, "SELECT count(*) FROM freddie_originations") == 60
    assert "costs.lgd" in dagster.failed_checks("settings_file")["settings_are_valid"]
    assert dagster.stale_causes("freddie_originations", "2019") == []
    save(home, mortgage__toml="studies.delinquency.costs.lgd = 0.35")
    observing.look(home, dagster.instance)
    assert not dagster.failed_checks("settings_file")


def test_a_changed_cost_makes_the_cutoff_stale_and_not_the_model(own, home):
    shutil.copytree(own.root, home)
    with open_instance(Home(home)) as instance:
        dagster = Dagster(home, instance)
        assert [dagster.tick() for _ in range(3)] == [[], ["own"], []]
        assert dagster.stale_causes("cutoffs", "own") == []
        (home / "mortgage.toml").write_text(own.settings_text() + "costs.lgd = 0.31\n")
        observing.look(home, instance)
        assert dagster.stale_causes("cutoffs", "own") == ["settings/cutoffs"]
        assert dagster.stale_causes("scorecard", "own") == []
        assert dagster.tick() == ["own"]
        assert instance.get_runs(limit=1)[0].tags[keys.REASON_TAG] == "cutoffs: its settings changed"
        assert dagster.stale_causes("cutoffs", "own") == dagster.stale_causes("report", "own") == []


def test_remove_leaves_no_loan_in_the_history(dagster, home):
    save(home / "raw", sample_2019__zip=WHOLE)
    observing.look(home, dagster.instance)
    run = dagster.materialize("build_vintage", "2019").dagster_run
    # Format 1 kept a preview of each table's rows.
    preview = dg.AssetMaterialization("freddie_originations", partition="2019", metadata={"preview": "F19Q10000001"})
    event = dg.DagsterEvent(
        "ASSET_MATERIALIZATION", run.job_name, event_specific_data=dg._core.events.StepMaterializationData(preview)
    )
    dagster.instance.report_dagster_event(event, run.run_id)

    def holders():
        return [
            path.name for path in (home / "dagster").rglob("*") if path.is_file() and b"F19Q1000" in path.read_bytes()
        ]

    assert holders()
    with pytest.raises(SystemExit, match="0"):
        main(["remove", "sample_2019.zip", "--home", str(home)])
    assert holders() == []
