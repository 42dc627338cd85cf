"""Pure functions: arrays in, numbers out, with no prose and no files."""
