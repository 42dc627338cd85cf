"""The gates that every agency's files pass."""

from collections.abc import Sequence

from mortgage_assets.warehouse.stage import Stage

MAX_SHARE_WITHOUT_HISTORY = 0.01
MATURE_AFTER_DAYS = 334
"""From the first day of month 1 to the first day of month 12."""
REPLACEMENT_SIZE = 0.8
"""Files that replace a lost one are at least this share of its size. Anything smaller may be a sample."""


def loan_sample(loan_ids: Sequence[str]) -> list[dict[str, str]]:
    """Some loans to show with a failed gate."""
    return [{"loan_id": loan_id} for loan_id in loan_ids[:5]]


def check_delinquency_is_known(stage: Stage, unknown_rows: int, rows: int) -> None:
    """A month of unknown status is not a late one, so a blanked column would make every loan good."""
    message = f"{unknown_rows:,} of {rows:,} rows have no delinquency status"
    stage.check("delinquency_is_known", 2 * unknown_rows <= rows, message)


def check_mature_loans_have_performance(stage: Stage, without_rows: Sequence[str], mature_loans: int) -> None:
    """A performance file that was cut short at the end of a line shows only in the loans that it lacks."""
    is_complete = len(without_rows) <= MAX_SHARE_WITHOUT_HISTORY * mature_loans
    message = f"{len(without_rows):,} of {mature_loans:,} mature loans have no performance rows"
    if not is_complete:
        message += ", more than 1%, so the performance file is probably cut short"
    passed = is_complete if mature_loans else None
    stage.check("mature_loans_have_performance", passed, message, loan_sample(without_rows))


def pass_with_orphans(stage: Stage, orphans: int) -> None:
    """Record that every history has an origination, but for loans whose origination line was unreadable."""
    if not orphans:
        stage.check("performance_has_origination", True, "every loan has one")
        return
    message = f"The history of {orphans:,} loans is left out, as their origination lines are unreadable."
    stage.check("performance_has_origination", True, message)
    stage.notes.append(message)
