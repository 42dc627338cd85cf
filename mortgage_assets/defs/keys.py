"""The names under which Dagster knows the steps, their inputs and their runs."""

import os
from collections.abc import Iterable

import dagster as dg

from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.warehouse.step import Family, Step

INPUT_FILES = dg.AssetKey("input_files")
SETTINGS_FILE = dg.AssetKey("settings_file")

COMMAND_TAG = "mortgage/command"
"""On a run of the command line: the partition whose lock the command holds."""
REASON_TAG = "mortgage/reason"
STATE_TAG = "mortgage/state"
"""On a run of the sensor: a digest of all that the run was to be built from."""
ALIVE_TAG = "mortgage/holds_lock"
"""`true` while the run's process holds the run's own lock, which the system releases if that process dies."""
REPORTS_URL_VARIABLE = "MORTGAGE_REPORTS_URL"


def reports_url() -> str:
    return os.environ.get(REPORTS_URL_VARIABLE, "http://127.0.0.1:3001/")


def partitions_of(family: Family) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=family.name)


def job_name(family: Family) -> str:
    return f"build_{family.name}"


def asset_keys(step_names: Iterable[str]) -> list[dg.AssetKey]:
    return [dg.AssetKey(asset) for name in step_names for asset in all_steps()[name].assets]


def observed_keys(step: Step) -> dict[str, dg.AssetKey]:
    """The observed assets that a step is built from, by the part of its basis that is their data version."""
    keys = {}
    if step.settings:
        keys["settings"] = dg.AssetKey(["settings", step.name])
    if step.files:
        keys["inputs"] = dg.AssetKey(["files", step.name])
    return keys
