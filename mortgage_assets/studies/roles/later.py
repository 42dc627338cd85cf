"""What is known only at or after the decision. Never a feature, though prices feed the pricing audit."""

from functools import partial

from mortgage_assets.studies.roles.history import LATENESS
from mortgage_assets.studies.roles.role import Role

_later = partial(Role, use="after_decision", why="it is known only after the decision")
_price = partial(_later, kind="number", why="it is a price, set with or after the decision")

_BEFORE = r"""prior, previous, past (?!due)\w+, history, historical, bureau, trade, (last|within|in) \d+, \d+ (year|y),
    on file, at application, at origination, existing, other, public record, credit report, revolving, card"""
"""Words that put an event in the applicant's past, or on another lender's account."""

LATER = (
    _later(
        "denial_reason",
        "denial reason",
        kind="category",
        names=r"(denial|decline|reject\w*|adverse action|turn down) (reason|code), reason (for )?(denial|decline)",
        hmda_codes={
            "1": "debt-to-income ratio",
            "2": "employment history",
            "3": "credit history",
            "4": "collateral",
            "5": "insufficient cash",
            "6": "unverifiable information",
            "7": "credit application incomplete",
            "8": "mortgage insurance denied",
            "9": "other",
            "10": "",
            "1111": "",
        },
    ),
    _later(
        "action_taken",
        "action taken",
        kind="category",
        names="action (taken|type|code), (application|applicant|approval|decision) (status|outcome|result), "
        "(final|credit|loan|underwriting|underwriter) (decision|action|disposition)$",
        whole="action, decision, disposition, denied, deny, denial, declined?, approved?, approval, rejected, accepted",
        unless="aus, date",
        values="originated|approved|denied|declined|withdrawn|incomplete|rejected",
        hmda_codes={
            "1": "originated",
            "2": "approved not accepted",
            "3": "denied",
            "4": "withdrawn",
            "5": "incomplete",
            "6": "purchased",
            "7": "preapproval denied",
            "8": "preapproval approved",
        },
        meanings={
            "preapproval denied": r"pre.?approval.*(denied|declined)",
            "preapproval approved": r"pre.?approval.*approved",
            "approved not accepted": r"not.accepted|not.taken",
            "denied": r"denied|^deny|denial|declin|reject|not.approved|turn\w*.?down",
            "withdrawn": r"withdr|cancel",
            "incomplete": r"incomplete",
            "purchased": r"purchased",
            "originated": r"originated|funded|closed|booked",
            "approved": r"approve|accept",
        },
    ),
    _price("rate_spread", "rate spread", names="rate spread, apor", whole="spread", unit="pct", unknown_codes=(1111,)),
    _price(
        "apr",
        "annual percentage rate",
        names="annual percent rate, apr$",
        whole="apr",
        unit="pct",
        low=0,
        typical=(0.5, 50),
    ),
    _price("lender_credits", "lender credits", names="lender (credit|rebate)", unit="usd"),
    _price("loan_costs", "total loan costs", names="(loan|closing) cost, point and fee", unit="usd"),
    _price(
        "fees",
        "fees",
        names="""(origination|closing|loan|lender|total|upfront|processing|underwriting) (charge|cost|fee)""",
        whole="fee",
        unit="usd",
    ),
    _price("points", "discount points", names="discount point, point paid", whole="point"),
    _later(
        "pricing_term", "pricing term", names="hoepa, higher priced, hpml, llpa, (pricing|price) exception, overage"
    ),
    _later("servicer", "servicer", kind="category", names=r"\w*servicer, servicing", unless="debt servicing"),
    _later(
        "purchaser", "purchaser", names="purchaser, investor (name|code|id), sold to, pool (id|number), repurchase\\w*"
    ),
    _later(
        "loan_age",
        "loan age",
        kind="number",
        names="""(loan|mortgage|note) age, age of (the )?(loan|mortgage), (month|time) on book, seasoning,
            (month|day|year|time) (since|from) (origination|original|funding|closing|booking)""",
        whole="age( in)?( month)?, mob",
        unless=r"(time|number|count|dpd|late|delinquen\w+) (\w+ )+since, bankruptcy, foreclosure",
        unit="months",
    ),
    _later(
        "remaining_term",
        "remaining term",
        kind="number",
        names="remaining( \\w+)? (term|month|maturity), (term|month) remaining, month to (legal )?maturity",
        unit="months",
        low=0,
    ),
    _later(
        "current_rate",
        "current interest rate",
        kind="number",
        names="(current|last|latest)( \\w+){0,2} (rate|coupon), rate current",
        unless="unemployment, utilization, exchange, inflation",
        unit="pct",
        typical=(0.5, 50),
        low=0,
        high=100,
    ),
    _later(
        "current_balance",
        "current balance",
        kind="number",
        names="""(current|last|latest|ending|remaining|outstanding|unpaid|scheduled)( actual| loan| unpaid)?
            (upb|balance|principal), (upb|balance|principal) (current|outstanding|remaining)""",
        whole="upb, (loan|principal) balance",
        unless=f"{_BEFORE}, original, total, average, checking, saving, deposit, deferred, account",
        unit="usd",
        low=0,
    ),
    _later(
        "delinquency_status",
        "delinquency status",
        kind="category",
        names=rf"{LATENESS} (status|bucket|stage), (current|currently) (loan |day )?{LATENESS}$, (payment|mba) status",
        whole=rf"(current )?(day|month) (in )?{LATENESS}, dpd, delinquent, arrear",
        unless=_BEFORE,
    ),
    _later(
        "current_ltv",
        "current loan-to-value ratio",
        kind="number",
        names="(current|updated|refreshed|latest|estimated|mark to market|indexed) (ltv|loan to value), ltv current",
        unit="pct",
        typical=(10, 150),
        unknown_codes=(999,),
    ),
    _later(
        "updated_value",
        "value updated since origination",
        names=r"""(current|updated|refreshed|latest|last|estimated|mark to market|indexed) (credit )?
            (fico|score|c?ltv|loan to value), (fico|score|c?ltv) (current|updated|refresh\w*)""",
    ),
    _later(
        "modification",
        "modification or relief",
        names=r"""modif\w+, forbear\w+, deferral, deferred, deferment, workout, loss mitigation, hardship,
            restructur\w+,
            (repayment|payment|trial) plan, borrower assistance, settlement (flag|status|amount|date|percent|term),
            tdr""",
        unless=_BEFORE,
    ),
    _later(
        "payoff",
        "payoff",
        names=r"zero balance, pay ?off, paid (off|in full), prepaid, prepay(ment)?, terminat\w+, liquidat\w+, removal",
        unless=f"{_BEFORE}, penalty, item, finance charge",
    ),
    _later(
        "loss",
        "loss or recovery",
        names=r"""recover\w+, loss, lgd, severity, charged? off, writ\w+ (off|down), reo, (net )?sale proceed,
            short sale,
            foreclosure (date|cost|expense|status|start|sale|referral), in foreclosure, disposition, accrued interest,
            (legal|preservation|maintenance|miscellaneous|holding)( \w+){0,3} (cost|expense), deed in lieu,
            non accrual""",
        unless=f"{_BEFORE}, capital loss, job loss, profit",
    ),
    _later(
        "since_origination",
        "behavior since origination",
        names=r"""(since|after|post) (origination|original|funding|closing|booking|disburs\w+|approval|decision),
            life of loan, next \d+, (first|early) payment default""",
    ),
    _later(
        "performance",
        "loan performance",
        names=rf"""ever (\w+ )?(\d+|{LATENESS}|default\w*|bad), {LATENESS} ever,
            (last|next) (payment|paid|due|credit pull),
            total (payment|received|paid), (principal|interest|fee) (paid|received|collected), paid (to date|through),
            (loan|account|performance) status$, default (flag|indicator|date|status|month|amount|time), (to|at) default,
            late (fee|charge), cured?, collection (status|agency|call|fee)""",
        whole=rf"default(ed)?, bad( loan)?, good( bad)?, target, outcome, label, foreclosed, (max|worst) {LATENESS}, "
        rf"(d|dpd) (30|60|90|120|180)( plus)?, (30|60|90|120|180)( plus)? dpd, serious(ly)? delinquen\w+",
        unless=f"{_BEFORE}, bankrupt\\w*",
    ),
)
