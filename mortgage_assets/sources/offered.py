"""TRANSITIONAL: import `select_list` from `studies.features`, and take a catalog from `Source.offer("features")`."""

from mortgage_assets.loans.features import CATALOG
from mortgage_assets.studies.features import select_list as select_list

FREDDIE = CATALOG
