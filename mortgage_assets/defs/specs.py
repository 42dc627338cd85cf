"""The assets and checks that follow from the steps' declarations."""

from typing import Any

import dagster as dg

from mortgage_assets.defs import keys
from mortgage_assets.pipeline.steps import all_steps
from mortgage_assets.warehouse.gates import SCHEMA_GATES
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import Step

READ_CHECK = "files_can_be_read"
WHAT_GOES_WHERE = (
    "Put agency loan files, HMDA files or economic series, as downloaded, in the home's `raw` folder, and the sensor "
    "builds them. For a table of your own, run `mortgage study FILE --outcome COLUMN --bad VALUE`. "
    "`mortgage demo` tries it all on simulated files."
)


def main_table(step: Step, asset: str) -> Table | None:
    named = [table for table in step.tables if table.name == asset]
    return next(iter([*named, *step.tables]), None)


def _group(step: Step) -> str:
    """The folder of the source, model or analysis that the step belongs to."""
    module = step.build.partition(":")[0]
    return module.split(".")[-2] if "." in module else step.family.name


def _dependencies(step: Step) -> list[dg.AssetDep]:
    same_partition = [*keys.asset_keys([*step.needs, *step.uses, *step.after]), *keys.observed_keys(step).values()]
    other_families = keys.asset_keys(dict.fromkeys([*step.reads, *step.reads_all]))
    return [
        *(dg.AssetDep(key) for key in dict.fromkeys(same_partition)),
        *(dg.AssetDep(key, partition_mapping=dg.AllPartitionMapping()) for key in other_families),
    ]


def asset_spec(step: Step, asset: str) -> dg.AssetSpec:
    table, description = main_table(step, asset), step.doc
    metadata: dict[str, Any] = {}
    if "report" in step.provides:
        description = f"**[Open the reports]({keys.reports_url()})**\n\n{description}"
        metadata["reports"] = dg.MetadataValue.url(keys.reports_url())
    if table:
        description += f"\n\nOne row of `{table.name}`: {table.row}"
        columns = [dg.TableColumn(column.name, column.type, column.doc) for column in table.columns]
        metadata |= {"dagster/column_schema": dg.TableSchema(columns), "dagster/table_name": table.name}
    return dg.AssetSpec(
        asset,
        deps=_dependencies(step) if asset == step.name else [step.name],
        description=description,
        group_name=_group(step),
        kinds={"parquet", "duckdb"} if table else {"python"},
        partitions_def=keys.partitions_of(step.family),
        code_version=str(step.version),
        metadata=metadata,
        skippable=True,
    )


def check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    def spec(asset: str, name: str, rule: str, is_blocking: bool) -> dg.AssetCheckSpec:
        partitions = keys.partitions_of(step.family)
        return dg.AssetCheckSpec(name, asset=asset, description=rule, blocking=is_blocking, partitions_def=partitions)

    gates = dict(step.gates)
    if step.files:
        gates[READ_CHECK] = "Its input files can be read"
    specs = [spec(step.name, name, rule, True) for name, rule in gates.items()]
    specs += [spec(step.name, name, rule, False) for name, rule in step.advisory_rules.items()]
    for asset in step.assets if step.tables else ():
        for name, rule in SCHEMA_GATES.items():
            if name != "not_empty" or step.family.file_kinds:
                specs.append(spec(asset, name, rule, True))
    return specs


def observed_specs() -> list[dg.AssetSpec]:
    """The user's files and settings. Each step has its own share of them, so a change makes only that step stale."""
    specs = [
        dg.AssetSpec(keys.INPUT_FILES, description=WHAT_GOES_WHERE, group_name="inputs"),
        dg.AssetSpec(keys.SETTINGS_FILE, description="The home's `mortgage.toml`.", group_name="inputs"),
    ]
    for step in all_steps().values():
        for part, key in keys.observed_keys(step).items():
            is_settings = part == "settings"
            names = ", ".join(f"`{name}`" for name in step.settings)
            specs.append(
                dg.AssetSpec(
                    key,
                    deps=[keys.SETTINGS_FILE if is_settings else keys.INPUT_FILES],
                    description=f"The {f'settings ({names})' if is_settings else 'files'} that `{step.name}` reads.",
                    group_name="inputs",
                    partitions_def=keys.partitions_of(step.family),
                )
            )
    return specs
