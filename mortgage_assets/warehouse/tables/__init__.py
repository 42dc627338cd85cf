"""Every table's schema, a module for each part of the product."""

import importlib
import pkgutil
from functools import cache

from mortgage_assets.warehouse.schema import Table


@cache
def all_tables() -> dict[str, Table]:
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return {table.name: table for module in modules for table in vars(module).values() if isinstance(table, Table)}
