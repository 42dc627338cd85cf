"""The one factory of the asset graph, for the UI, the command line and the tests."""

import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import dagster as dg

from mortgage_assets.defs import automation, keys, specs
from mortgage_assets.defs.assets import Warehouse, assets_of, input_checks
from mortgage_assets.defs.observing import WatchedHome
from mortgage_assets.errors import UsageError
from mortgage_assets.pipeline.steps import all_families, steps_of
from mortgage_assets.warehouse.step import STUDIES, Family

SENSOR_SECONDS = 10
EXPERIMENTS_JOB = "run_experiments"
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


def _build_job(family: Family) -> Any:
    steps = [step.name for step in steps_of(family) if not step.on_request]
    description = f"Builds one partition of the family {family.title}. Steps that are up to date are not rebuilt."
    return dg.define_asset_job(keys.job_name(family), keys.asset_keys(steps), description=description, config=QUIET)


def _schedules(root: Path) -> list[dg.ScheduleDefinition]:
    with suppress(UsageError):  # The check on the settings says what is wrong, and all else must still load.
        if cron := WatchedHome(root).settings.fetch.schedule:
            schedule = dg.ScheduleDefinition(
                name="new_public_data",
                job=automation.fetch_public_data,
                cron_schedule=cron,
                default_status=dg.DefaultScheduleStatus.RUNNING,
                description="Looks for newly published data, as `fetch.schedule` in the settings says.",
            )
            return [schedule]
    return []


@cache
def definitions(root: Path) -> dg.Definitions:
    build_jobs = [_build_job(family) for family in all_families()]
    experiments = dg.define_asset_job(
        EXPERIMENTS_JOB,
        keys.asset_keys(step.name for step in steps_of(STUDIES)),
        description="Runs a study's slower comparisons, and adds them to its report.",
        config=QUIET,
    )
    sensor = dg.sensor(
        name="new_data",
        jobs=build_jobs,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=f"Builds whatever new files or changed settings have made stale. {specs.WHAT_GOES_WHERE}",
    )
    return dg.Definitions(
        assets=[*specs.observed_specs(), *map(assets_of, all_families())],
        asset_checks=[input_checks],
        jobs=[*build_jobs, experiments, automation.fetch_public_data],
        sensors=[sensor(automation.look_for_work)],
        schedules=_schedules(root),
        resources={"warehouse": Warehouse(root=str(root))},
        executor=dg.in_process_executor,
    )
