"""TRANSITIONAL: these are in `sources.hmda.features`."""

from mortgage_assets.sources.hmda.features import HISTORIC as HISTORIC
from mortgage_assets.sources.hmda.features import MODERN as MODERN
