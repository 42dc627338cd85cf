"""Mortgage credit risk and fair lending, from raw files to an examiner's report."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mortgage_assets.loading import load_model
    from mortgage_assets.models.scorecard.estimator import Scorecard
    from mortgage_assets.pipeline.views import open_warehouse

__all__ = ["Scorecard", "load_model", "open_warehouse"]
_MODULES = {
    "Scorecard": "models.scorecard.estimator",
    "load_model": "loading",
    "open_warehouse": "pipeline.views",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts at once."""
    if name not in _MODULES:
        raise AttributeError(f"module 'mortgage_assets' has no attribute '{name}'")
    return pkgutil.resolve_name(f"mortgage_assets.{_MODULES[name]}:{name}")
