"""Columns that several tables have in common."""

from mortgage_assets.warehouse.schema import count, number, text

FEATURE = text("feature", "The feature", required=True)


SPLIT = text("split", "`unlabelled` rows are too young to have an outcome", values=("train", "test", "unlabelled"))


INTERVAL = (number("low", "Lower end of the 95% interval"), number("high", "Upper end of the 95% interval"))
ROWS = (count("n", "Rows", low=0), count("bad", "Bad rows", low=0))
SEGMENT = (text("dimension", "`all`, `period` or `region`"), text("segment", "The period or census region"))
PERIOD = text("period", "The vintage, year or own period")


ATTRIBUTE = text("attribute", "The protected attribute")
GROUP = (ATTRIBUTE, text("group_name", "The group"))
P_VALUE = number("p_value", "Two-sided, before any correction")
P_HOLM = number("p_holm", "After Holm's correction")
