"""Freddie Mac's tables."""

from mortgage_assets.loans.schemas import loan_tables

TABLES = loan_tables("freddie")
FREDDIE_ORIGINATIONS = TABLES.originations
FREDDIE_PERFORMANCE = TABLES.performance
