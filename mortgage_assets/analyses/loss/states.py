"""The states of a loan, and the moves between them."""

OPEN_STATES = ("current", "30 days late", "60 days late", "90-179 days late", "180 or more days late", "REO")
CURRENT, LATE_30, LATE_60, LATE_90, LATE_180, REO, PREPAID, LIQUIDATED = range(8)
OPEN_COUNT = len(OPEN_STATES)
STATE_COUNT = LIQUIDATED + 1

MOVES = ("liquidates", "prepays", "worsens", "improves")
"""A month asks these in order, each of the loans that made no earlier move. The rest stay as they are."""
LIQUIDATES, PREPAYS, WORSENS, IMPROVES = range(4)
MOVE_COUNT = len(MOVES)

STRESS_MONTHS = 27
"""The nine quarters of a supervisory stress test."""
