"""The one factory of the asset graph, for the UI, the command line and the tests."""

import warnings
from functools import cache
from pathlib import Path

import dagster as dg

from mortgage_assets.defs import automation
from mortgage_assets.defs.assets import PARTITIONS, Warehouse, as_asset
from mortgage_assets.pipeline.steps import all_steps, steps_of
from mortgage_assets.warehouse.home import Home

SENSOR_SECONDS = 10
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)


@cache
def definitions(root: Path) -> dg.Definitions:
    selections = {f"build_{f.name}": [s.name for s in steps_of(f) if not s.on_request] for f in PARTITIONS}
    selections["run_experiments"] = [step.name for step in all_steps().values() if step.on_request] + ["report"]
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    jobs = [dg.define_asset_job(name, automation.asset_keys(names), config=quiet) for name, names in selections.items()]
    sensor = dg.sensor(
        name="new_data",
        jobs=jobs[:-1],
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    schedules = [
        dg.ScheduleDefinition(
            name="new_hmda_year",
            job=automation.fetch_hmda,
            cron_schedule=cron,
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )
        for cron in filter(None, [Home(root).settings.fetch.schedule])
    ]
    return dg.Definitions(
        assets=list(map(as_asset, all_steps().values())),
        jobs=[*jobs, automation.fetch_hmda],
        sensors=[sensor(automation.look_for_work)],
        schedules=schedules,
        resources={"warehouse": Warehouse(root=str(root))},
        executor=dg.in_process_executor,
    )
