"""The page, its elements and its charts, from which every kind of report is made."""
