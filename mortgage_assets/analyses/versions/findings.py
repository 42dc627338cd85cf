"""Where a candidate is worse than the approved version.

The conclusions are about the approved version, so these bear on no question. They are concerns for whoever approves
the candidate, who then needs a note.
"""

from mortgage_assets.warehouse.finding import Finding

RANKS_WORSE = Finding(
    "candidate_ranks_worse",
    None,
    "remark",
    "medium",
    "The candidate {version} ranks worse than the approved version: on {rows:,} test rows its AUC is lower by "
    "{loss:.3f} (95% interval {least:.3f} to {most:.3f}).",
    "Keep the approved version, or say in the approval's note why the candidate is better.",
)
LESS_FAIR = Finding(
    "candidate_less_fair",
    None,
    "remark",
    "medium",
    "The candidate {version} lowers the adverse impact ratio (AIR) of {group} ({attribute}) from {before:.2f} to "
    "{after:.2f}, on {rows:,} of their test rows.",
    "Keep the approved version, or give the business necessity in the approval's note.",
)
ALL = (RANKS_WORSE, LESS_FAIR)
