"""The points table."""

from mortgage_assets.analyses.interface import Analysis, Section

ANALYSES = (
    Analysis("points", sections=(Section("Scorecard", "mortgage_assets.analyses.points.section:scorecard", 30),)),
)
