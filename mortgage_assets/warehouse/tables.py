"""Every table's schema, from each folder's `tables` module."""

import importlib
from functools import cache
from pathlib import Path

from mortgage_assets.warehouse.schema import Table


@cache
def all_tables() -> dict[str, Table]:
    package = Path(__file__).parents[1]
    files = [*sorted(package.rglob("tables.py")), package / "warehouse" / "finding.py"]
    modules = [importlib.import_module(".".join(f.relative_to(package.parent).with_suffix("").parts)) for f in files]
    return {table.name: table for module in modules for table in vars(module).values() if isinstance(table, Table)}
