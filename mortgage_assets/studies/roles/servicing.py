"""What a servicer records about a loan, recognized by kinds of word, since every system has names of its own.

`later.py` has the columns that an analysis needs by role. These rules only keep the rest out of the features.
"""

from functools import partial

from mortgage_assets.studies.roles.history import LATENESS
from mortgage_assets.studies.roles.later import BEFORE
from mortgage_assets.studies.roles.role import Role

_later = partial(Role, use="after_decision", why="it is known only after the decision")

_GAP = r"( \w+){0,3}"
"""Up to three other words."""
_NOW = (
    "(current|currently|latest|last|most recent|updated|refreshed|revised|next|ending|end|beginning|period end"
    "|month end|as of|actual|scheduled|remaining|outstanding|unpaid|accrued|cumulative)"
)
"""Words that date a figure to the day of the report."""
_OF_THE_LOAN = (
    "(balance|principal|interest|rate|coupon|payment|installment|pi|p i|due|status|maturity|margin|index|factor"
    "|exposure|reset|adjustment|valuation|avm|fee|period|bucket)"
)
"""Figures of the loan itself, which move once it is made."""
_OF_THE_APPLICANT = r"""income, earning, wage, salary, employ\w*, job, work\w*, occupation, business, debt, liability,
    obligation, dti, rent\w*, home ?owner\w*, residen\w+, address, living, asset, saving, checking, deposit,
    bank, current account, credit line, credit limit, utilization, inquiry, auto, student, alimony, support, education,
    housing, phone, email, name, (total|average|pri|sec) current balance, credit balance, on time, as agreed"""
"""What an application states as of its own day, so that "current" there means "at application"."""
_AT_THE_START = "original, origination, initial, first, proposed, requested, qualifying, estimated, down payment"
_NOT_THIS_LOAN = f"{BEFORE}, {_OF_THE_APPLICANT}"
_MONEY = "(principal|interest|payment|installment|amount|fee|cash|balance|total|emi)"

SERVICING = (
    _later(
        "default_step",
        "step toward foreclosure",
        names=rf"""foreclosure, repossession,
            notice of (default|sale|intent|trustee), lis penden, (breach|demand) letter, first legal, referr\w+ to,
            (attorney|legal) (referral|action|fee|status|stage|proceeding), (sheriff|trustee|auction|note) sale,
            auction, evict\w+, redemption, accelerat\w+ (date|flag), repossessed,
            real estate owned (date|flag|status), (post|pre) petition, cram ?down, relief from stay, motion for relief,
            proof of claim, bankruptcy{_GAP} (trustee|plan|case|post|surrender|court),
            litigation (status|date|flag), enforcement,
            (reason|cause) (for|of) (default|{LATENESS}), (default|{LATENESS}) (reason|cause|start|event|balance)""",
        unless=f"{BEFORE}, since, ago, count, number, declar\\w+, had, year, waiting, judge?ment",
    ),
    _later(
        "collection_activity",
        "collection activity",
        names=r"""promise, stop (code|flag), door knock, loan warning, auto ?pay, auto ach,
            (payment|month|term) extended, repay plan, property (inspection|preservation), for sale, vacant date,
            right party, dunning, collector, reminder, skip trace,
            (in|sent to|placed (in|for|with)|referred to) collection, collection (stage|queue|date|action|cost|note),
            (contact|call) attempt, last contact\w*, watch ?list, reinstat\w+, re ?default\w*, roll (rate|forward|back),
            slippage, (emi|installment|charge|final) collection,
            re ?aged?, moratorium, payment (holiday|pause|deferr\w+), disaster (flag|relief|indicator), covid\w*,
            forgive\w*, forgiven, capitali[sz]ed, step rate, hamp, resolution, resolved,
            (fee|charge|interest|principal|total) waived""",
        unless=BEFORE,
    ),
    _later(
        "loss_accounting",
        "claim, provision or write-off",
        names=r"""(mi|pmi|insurance|guarantee|guaranty|fha|va) claim, claim (amount|paid|date|filed|status|payment),
            make whole, credit enhancement, credit event, deficiency, shortfall, impair\w+, provision\w*, ecl, cecl,
            (loss|specific) (reserve|allowance), net (gain|charge), gain (or )?loss, realized, accrual, npl, npa,
            (corporate|escrow|servicer|interest|principal|tax|recoverable) advance, advanced, stop advance, suspense,
            unapplied, escrow( \w+)? (balance|shortage|disburs\w+|analysis),
            (force|lender) placed, cpr, smm, cdr, buy ?(out|back),
            defect, qc, suspended interest, carrying (amount|value), book value, transferred""",
        unless=f"{_NOT_THIS_LOAN}, cash advance",
    ),
    _later(
        "payments_made",
        "payments made",
        names=rf"""{_MONEY}{_GAP} (paid|repaid|made|received|collected|completed|applied|reversed|to date),
            total (repayment|outstanding), principal adjustment, payment change, penalty charge,
            (paid|repaid|received|collected){_GAP} {_MONEY}, curtail\w+, (extra|additional|partial) principal,
            (pay|payment|{LATENESS}|status) (string|pattern|vector), (principal|interest) (repayment|collection|due),
            (amount|payment|installment|emi|total) due,
            due date next, paid (ahead|through|to|down|out|on|date), pay ?down,
            (date|fully|loan) (paid|repaid|settled|redeemed|matured), repaid, matured, redeemed, early repayment$,
            (early|full) (settlement|closure), (account|loan) (closed|closure), closure, refinanced (date|flag)""",
        whole="paid, settled, closed, active",
        unless=f"{_NOT_THIS_LOAN}, {_AT_THE_START}, closing, seller, earnest, gift, tax, insurance, balloon",
    ),
    _later(
        "lateness_on_this_loan",
        "lateness on this loan",
        names=rf"""{_NOW}{_GAP} {LATENESS}, {LATENESS}{_GAP} (current|latest|date|life|lifetime|ever),
            (first|life|lifetime|ever|date){_GAP} ({LATENESS}|default\w*),
            (day|month|payment) (in |of )?(arrear|behind),
            (arrear|overdue|past due) (balance|amount|interest|principal|day), arrearage,
            (principal|interest|amount) (in )?(arrear|overdue|past due), (mba|ots) (method|{LATENESS}|day),
            (in|went|has|is) default\w*, (default|{LATENESS}|bad) (within|in|by|at) (first|month|mob),
            (default|bad|dpd) \d+ (m|month)$, (\d+|dpd|bad) mob, mob \d+, fpd, epd, sdq""",
        unless=f"{_NOT_THIS_LOAN}, since, recency, ago, account, delinquency count, never, none",
    ),
    _later(
        "current_state",
        "current state of the loan",
        names=rf"""{_NOW}{_GAP} {_OF_THE_LOAN}, {_OF_THE_LOAN}{_GAP} (current|latest|updated|remaining|outstanding|end),
            (updated|refresh|refreshed|latest|indexed|revalued|most recent){_GAP}
            (value|price|score|fico|c?ltv|rating|grade),
            current{_GAP} (c?ltv|loan to value|loan amount|loan term|investor|owner|risk (rating|grade)),
            broker price opinion, revaluation, behaviou?r\w* score, (month|payment|installment|term) left, elapsed""",
        unless=f"{_NOT_THIS_LOAN}, {_AT_THE_START}, since, unemployment, inflation, ratio$, (front|back|open) end",
    ),
)

SERVICING_BY_DEFAULT = (
    _later(
        "dated_after_origination",
        "figure dated after origination",
        names="current, currently, latest, updated, refresh\\w*, ever, cumulative, accumulated, lifetime, remaining, "
        "as of, post, unpaid, next, beginning, ending",
        unless=f"""{_NOT_THIS_LOAN}, {_AT_THE_START}, account, credit, loan count, (number|count)( of)? (\\w+ )?loan,
            year, house, home, own\\w*, ratio, cap, floor, ceiling, rate, bankrupt\\w*, {LATENESS}, graduate, office,
            reserve, liquidity""",
    ),
)
"""Tried last of all: a name that means nothing else, and says that it is current."""
