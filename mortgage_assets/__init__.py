"""Mortgage credit risk and fair lending, from raw files to an examiner's report."""
