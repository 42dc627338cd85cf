"""Stored versions of a study's model, and their approvals. Nothing here imports anything heavy."""
