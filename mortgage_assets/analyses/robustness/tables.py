"""The robustness checks' measurements."""

from mortgage_assets.warehouse.columns import INTERVAL
from mortgage_assets.warehouse.schema import STUDY, Table, integer, number, text

ROBUSTNESS = Table(
    "robustness",
    "A measurement from one robustness check.",
    (
        STUDY,
        text("test", "The check"),
        text("subject", "What was measured"),
        number("value", "The measurement"),
        *INTERVAL,
        number("baseline", "What it is compared with"),
    ),
)
INCIDENCE = Table(
    "incidence",
    "Cumulative incidence on the test set by a month, from a hazard model with prepayment as a competing risk.",
    (
        STUDY,
        text("event", "`bad` or `prepaid`"),
        integer("month", "Months since the first payment"),
        number("predicted", "Mean predicted incidence"),
        number("observed", "Observed incidence"),
    ),
)
