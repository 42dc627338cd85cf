"""The applicant's credit, employment and residence history, as known at application. Features by default.

Bureaus count these in many ways, so the reasons for a count, which are Form C-1's, quote no value.
"""

from functools import partial

from mortgage_assets.studies.roles.role import Role

_factor = partial(Role, use="factor")
_number = partial(_factor, kind="number")

LATENESS = r"(delinquen\w+|past due|dpd|late|arrear|overdue|missed payment|derogatory)"
_SINCE = "since, recency, ago, age"
_NOT_A_COUNT = f"{_SINCE}, never, without, no, free, clean, satisfactory, date, max, code, rating"
"""With these words, a higher value is not more of the bad thing."""


def _adverse(name: str, label: str, names: str, reason: str) -> Role:
    """A count of, or a flag for, something that only ever counts against an applicant."""
    of_category = f"{reason} ({label}: {{value}})"
    return _factor(name, label, names=names, unless=_NOT_A_COUNT, direction=1, reason=of_category, too_high=reason)


HISTORY = (
    _number(
        "time_since_delinquency",
        "time since the last delinquency",
        names=rf"since( \w+){{0,3}} {LATENESS}",
        direction=-1,
        group="prior_delinquencies",
        too_low="Delinquent past or present credit obligations with others, and the time since the latest",
    ),
    _number(
        "time_since_inquiry",
        "time since the last credit inquiry",
        names=r"since( \w+){0,3} inquiry",
        direction=-1,
        group="inquiries",
        too_low="The latest inquiry on the credit bureau report is too recent",
    ),
    _number(
        "time_since_credit_event",
        "time since the last bankruptcy, foreclosure or collection",
        names=r"since( \w+){0,3} (bankrupt\w*|foreclosure|repossession|collection|public record|judge?ment)",
        direction=-1,
        too_low="A bankruptcy, foreclosure, collection or judgment, and the time since it",
    ),
    _adverse("bankruptcy", "bankruptcy record", r"bankrupt\w*", "Bankruptcy"),
    _adverse(
        "foreclosure",
        "foreclosure record",
        r"(prior|previous|past|number( of)?) (foreclosure|repossession), foreclosure (history|count|in|last|within)",
        "Foreclosure or repossession",
    ),
    _adverse("collections", "collections and judgments", "collection, judge?ment", "Collection action or judgment"),
    _adverse(
        "public_records",
        "public records",
        "public record, tax lien",
        "The credit report shows derogatory public records",
    ),
    _adverse(
        "prior_delinquencies",
        "past delinquencies",
        rf"{LATENESS}, (prior|previous|past) (loan )?(default|charge off), default (on file|history)",
        "Delinquent past or present credit obligations with others",
    ),
    _number(
        "inquiries",
        "number of credit inquiries",
        names="inquiry",
        unless=_NOT_A_COUNT,
        direction=1,
        too_high="Number of recent inquiries on credit bureau report",
    ),
    _number(
        "utilization",
        "credit utilization",
        names="utilization, balance to limit, revolving burden",
        too_high="Balances are too high in relation to credit limits",
        too_low="There is too little recent use of revolving credit",
    ),
    _number(
        "credit_history_length",
        "length of credit history",
        names="""(credit|file|trade|line) (history )?(age|length), (age|since)( of)? oldest,
            oldest (trade|account|line),
            length of credit, (month|year|time) (in|on) file""",
        direction=-1,
        group="credit_experience",
        too_low="Limited credit experience: the credit history is too short",
    ),
    _number(
        "accounts",
        "number of credit accounts",
        names="(number|count|total|open)( of)?( open)? (credit line|account|trade)( line)?$",
        whole="trade line, (account|trade) count",
        group="credit_experience",
        too_low="Limited credit experience: there are too few credit accounts",
        too_high="There are too many credit accounts",
    ),
    _factor(
        "self_employed",
        "self-employment",
        names=r"self employ\w*",
        group="employment",
        reason="Self-employment status ({value}) adds to the loan's risk",
        too_high="Income is from self-employment",
    ),
    _number(
        "employment_length",
        "length of employment",
        names=r"""(employment|job) (length|year|month|tenure|duration|time), length of employment,
            (year|month|day|time)( \w+){0,2} (employed|employment|job|employer)""",
        direction=-1,
        group="employment",
        too_low="Length of employment is too short",
    ),
    _number(
        "residence_length",
        "length of residence",
        names=r"(year|month|time|length)( \w+){0,2} (residence|address), (residence|address) (length|year|month|since)",
        direction=-1,
        too_low="Length of residence is too short",
    ),
)
