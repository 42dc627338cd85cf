"""One folder for each analysis: its steps, tables, findings, computation and report section."""
