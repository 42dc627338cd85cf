"""The Freddie Mac Single-Family Loan-Level Dataset."""
