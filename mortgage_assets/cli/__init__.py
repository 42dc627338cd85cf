"""The `mortgage` command. Each module here adds its commands, and imports anything heavy only inside them."""

import importlib
import pkgutil

from mortgage_assets.cli.common import main

__all__ = ["main"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
