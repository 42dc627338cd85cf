"""TRANSITIONAL"""

from mortgage_assets.models.folds import stratified_folds, validation_folds

__all__ = ["stratified_folds", "validation_folds"]
