"""Home Mortgage Disclosure Act files, 2007 to today."""
