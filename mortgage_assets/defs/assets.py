"""One Dagster asset for each step, with its gates and warnings as asset checks."""

import base64
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import dagster as dg
import pyarrow.parquet as pq

from mortgage_assets.errors import MortgageError
from mortgage_assets.pipeline import execution, plan
from mortgage_assets.pipeline.steps import all_families, all_steps, steps_of
from mortgage_assets.report.marks import markdown_table
from mortgage_assets.sources import inventory
from mortgage_assets.warehouse.gates import SCHEMA_GATES, Check
from mortgage_assets.warehouse.home import Home
from mortgage_assets.warehouse.manifest import Manifest
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import Step

PARTITIONS = {family: dg.DynamicPartitionsDefinition(name=family.name) for family in all_families()}
SLOW_SECONDS = 5
COMMAND_TAG, REPORTS_URL = "mortgage/command", "MORTGAGE_REPORTS_URL"


class Warehouse(dg.ConfigurableResource):
    """The home folder: settings, Parquet files and reports."""

    root: str


def _main_table(step: Step, asset: str) -> Table | None:
    return next((table for table in step.tables if table.name == asset), step.tables[0] if step.tables else None)


def _spec(step: Step, asset: str) -> dg.AssetSpec:
    table, package = _main_table(step, asset), step.build.split(".")[2].split(":")[0]
    metadata: dict[str, Any] = {}
    if table:
        columns = [dg.TableColumn(column.name, column.type, column.doc) for column in table.columns]
        metadata = {"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": table.name}
    elif url := os.environ.get(REPORTS_URL):
        metadata = {"reports": dg.MetadataValue.url(url)}
    same = [a for name in step.earlier for a in all_steps()[name].assets]
    across = [dg.AssetDep(name, partition_mapping=dg.AllPartitionMapping()) for name in {*step.reads, *step.reads_all}]
    return dg.AssetSpec(
        asset,
        deps=[*same, *across] if asset == step.name else [step.name],
        description=step.doc + (f"\n\nOne row of `{table.name}`: {table.row}" if table else ""),
        group_name=package,
        kinds={"parquet", "duckdb"} if table else {"python"},
        partitions_def=PARTITIONS[step.family],
        metadata=metadata,
        skippable=True,
    )


def _check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    rules = [(asset, name, rule, True) for asset in step.assets if step.tables for name, rule in SCHEMA_GATES.items()]
    rules = [rule for rule in rules if rule[1] != "not_empty" or step.family.file_kinds]
    rules += [(step.name, name, rule, name in step.gates) for name, rule in (step.gates | step.advisory_rules).items()]
    return [
        dg.AssetCheckSpec(name, asset=asset, description=rule, blocking=blocks, partitions_def=PARTITIONS[step.family])
        for asset, name, rule, blocks in rules
    ]


def _check_result(check: Check) -> dg.AssetCheckResult:
    metadata: dict[str, Any] = {"applies": check.passed is not None}
    if check.sample:
        metadata["sample rows"] = dg.MetadataValue.md(markdown_table(check.sample))
    return dg.AssetCheckResult(
        asset_key=check.asset,
        check_name=check.name,
        passed=check.passed is not False,
        severity=dg.AssetCheckSeverity.ERROR if check.is_blocking else dg.AssetCheckSeverity.WARN,
        description=("Skipped: " if check.passed is None else "") + (check.message or "passed"),
        metadata=metadata,
    )


def _metadata(home: Home, step: Step, asset: str, manifest: Manifest) -> dict[str, Any]:
    if manifest.skipped:
        return {"skipped": manifest.skipped}
    first = home.manifest(steps_of(step.family)[0].name, manifest.key)
    found: dict[str, Any] = {"data": "SIMULATED"} if first and first.facts.get("is_simulated") else {}
    found |= {"notes": " ".join(manifest.notes)} if manifest.notes else {}
    if (table := _main_table(step, asset)) and table.name in manifest.rows:
        with pq.ParquetFile(manifest.root / table.file_name(manifest.key, step.name)) as file:
            top = [row for batch in [next(file.iter_batches(8), None)] if batch for row in batch.to_pylist()]
        found |= {"dagster/row_count": manifest.rows[table.name], "preview": dg.MetadataValue.md(markdown_table(top))}
        found["views"] = dg.MetadataValue.md(markdown_table([{"view": k, "rows": n} for k, n in manifest.rows.items()]))
    for path in (manifest.root / name for name in manifest.files):
        if path.suffix == ".html":
            found["report"] = dg.MetadataValue.path(path)
        elif path.suffix == ".png":
            found[path.stem] = dg.MetadataValue.md(
                f"![chart](data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()})"
            )
    return found | ({"facts": dg.MetadataValue.json(manifest.facts)} if manifest.facts else {})


def as_asset(step: Step) -> dg.AssetsDefinition:
    specs = _check_specs(step)

    @dg.multi_asset(name=step.name, specs=[_spec(step, asset) for asset in step.assets], check_specs=specs)
    def asset(context: dg.AssetExecutionContext, warehouse: Warehouse) -> Iterator[Any]:
        home, partition = Home(warehouse.root), plan.Partition(step.family, context.partition_key)
        checks: list[Check] = []
        try:
            with home.lock(partition.name):
                manifest = execution.refresh(home, step, partition.key, checks.extend)
                # A run goes on past a failed step, and the success of another must not clear its failure.
                if (failed := plan.failure(home, partition)) and failed.step in ("", step.name):
                    plan.record(home, partition, None)
        except Exception as error:
            is_known = isinstance(error, MortgageError)
            message = str(error) if is_known else f"{step.name} stopped unexpectedly: {error!r}"
            with suppress(OSError):
                plan.record(home, partition, plan.Failure(message, getattr(error, "exit_code", 1), step.name))
            yield from map(_check_result, checks)
            raise dg.Failure(message, allow_retries=False) from (None if is_known else error)
        finally:
            if COMMAND_TAG not in context.run.tags:  # The command line does this once, at its end.
                plan.settle(home, inventory.remembered(home))
        if manifest.seconds >= SLOW_SECONDS and COMMAND_TAG in context.run.tags:
            print(f"    {partition}: {step.name} took {manifest.seconds:.0f} s", file=sys.stderr)
        made = {
            (row["asset"], row["name"]): Check(**row, is_blocking=row["passed"] is not False) for row in manifest.checks
        }
        unmade = manifest.skipped or "it does not apply"
        for name in step.assets:
            results = [
                made.get((name, s.name)) or Check(name, s.name, None, unmade)
                for s in specs
                if s.asset_key.path == [name]
            ]
            yield dg.MaterializeResult(
                asset_key=name,
                metadata=_metadata(home, step, name, manifest),
                check_results=list(map(_check_result, results)),
                data_version=dg.DataVersion(manifest.version),
            )

    return asset
