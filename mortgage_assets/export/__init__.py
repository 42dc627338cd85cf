"""A folder that stands alone: all that is needed to run a version elsewhere, and to prove that it runs right."""
