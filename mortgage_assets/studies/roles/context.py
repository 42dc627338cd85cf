"""Where, when and by whom a loan was made, and the columns that give a table its shape."""

from functools import partial

from mortgage_assets.studies.roles.role import Role

PLACE = "geography can stand in for race"
CALENDAR = "it stands in for the calendar"
MARRIAGE = "it stands in for marital status"
PROCESS = "it describes the lender or the process, not the applicant"

_AREA = "(tract|area|neighbou?rhood|census|zip|county|msa|block|community|region)"
_place = partial(Role, use="on_request", kind="category", why=PLACE, group="location")
_area_number = partial(_place, kind="number")
_process = partial(Role, use="on_request", kind="category", why=PROCESS)
_date = partial(Role, use="structural", kind="date", why="it is a date; --period would split by it")
_LOCATION = "The property's location ({value}) adds to the loan's risk"
_WHEN = "(date|month|year|quarter|period|time|day)"
_STATES = """al ak az ar ca co ct de dc fl ga hi id il in ia ks ky la me md ma mi mn ms mo mt ne nv nh nj nm ny nc nd oh
    ok or pa pr ri sc sd tn tx ut vt va wa wv wi wy california texas florida new.york new.jersey ohio illinois michigan
    pennsylvania georgia virginia arizona (north|south).(carolina|dakota) massachusetts colorado maryland"""

NEIGHBORHOOD = (
    Role(
        "tract_minority",
        "minority share of the tract",
        "never",
        "number",
        names=rf"{_AREA}( \w+){{0,2}} minority, minority (population|percent|share|{_AREA}), percent minority",
        why="it is the racial makeup of the neighborhood",
        unit="pct",
        low=0,
        high=100,
    ),
    Role(
        "area_demographics",
        "demographics of the area",
        "never",
        names=rf"""{_AREA}( \w+){{0,2}} (black|white|hispanic|asian|minority|race), majority minority,
            (percent|share) (black|white|hispanic|asian), (black|white|hispanic|asian) (population|share|percent)""",
        why="it is the racial makeup of the neighborhood",
    ),
    _area_number(
        "tract_income",
        "income of the tract against its area",
        names=r"tract( \w+){0,3} (income|mfi)",
        unit="pct",
        typical=(20, 400),
        too_low="Incomes around the property are low, at {value} of the area's",
    ),
    _area_number(
        "area_income",
        "median income of the area",
        names=rf"{_AREA}( \w+){{0,3}} income, median (family |household )?income",
        unit="usd",
        too_low="The area's median income of {value} is low",
    ),
    _place(
        "area_statistic",
        "statistic of the area",
        kind="any",
        names=rf"""{_AREA}( \w+){{0,4}} (population|unit|home|rating|median|rate|income|level), lmi {_AREA},
            (number of )?(owner occupied|1 to 4 family) unit""",
        whole="population",
    ),
)

DATES = (
    _date(
        "first_payment_date", "first payment date", names=f"first (payment|pay|due)( {_WHEN}|$), {_WHEN} first pay\\w*"
    ),
    _date("maturity_date", "maturity date", names=f"maturity {_WHEN}, {_WHEN} (of )?maturity", whole="maturity"),
    _date(
        "application_date",
        "application date",
        names=f"(application|applicant|applied|apply|submit\\w*|received)( received)? {_WHEN}$, date (of )?appli\\w+",
    ),
    _date(
        "decision_date",
        "decision date",
        names=f"(action|decision|denial|approval|disposition)( taken)? {_WHEN}$, date (of )?(action|decision)",
    ),
    _date(
        "origination_date",
        "origination date",
        names=f"(origination|original|note|closing|funding|funded|issue|booking|disburs\\w+) {_WHEN}$, "
        f"{_WHEN} (of )?(origination|originated|funded)$, issue d$",
        whole="vintage( year| quarter)?, cohort",
        unless="since, term",
    ),
    _date(
        "reporting_date",
        "reporting date",
        names=f"(reporting|report|as of|snapshot|activity|act|observation|performance|statement|cut ?off) {_WHEN}$",
        whole="(report )?as of( \\w+)?, period, month, snapshot",
    ),
    _date(
        "date", "date", names="date, timestamp, datetime", whole="year, quarter, time, fiscal year", unless="to date"
    ),
)

STRUCTURE = (
    Role(
        "loan_id",
        "loan id",
        "structural",
        "category",
        names="(loan|application|applicant|account|case|file|contract|mortgage|record|row|unique)( sequence)? "
        "(id|identifier|number|no|key|reference)$, uli, id loan",
        whole="id, key, uuid, guid, identifier, reference, sequence( number)?, sk id current",
        why="it is an id",
    ),
    Role(
        "weight",
        "sampling weight",
        "structural",
        "number",
        names="weight, ipw",
        unless="risk, average, evidence, body, birth, vehicle",
        why="it is the sampling weight",
    ),
    Role(
        "model_output",
        "another model's output",
        "on_request",
        "number",
        names="pd, probability, predicted, prediction, (model|custom|internal|vendor|scorecard) (score|point)",
        why="it is another model's output, which --score would review",
    ),
)

ON_REQUEST = (
    _place("tract", "census tract", names="tract, geoid, block group, census block", reason=_LOCATION),
    _place("zip", "ZIP code", names=r"zip\w*, postal, post code, zcta", values=r"\d{5}-\d{4}", reason=_LOCATION),
    _place("county", "county", names="county, parish", whole="fips", unless="court", reason=_LOCATION),
    _place("msa", "metropolitan area", names="msa, cbsa, metro\\w*", whole="market( name| area)?", reason=_LOCATION),
    _place(
        "state",
        "state",
        names="""(property|address|subject|home|mailing|residence|us) (state|st),
            state( numeric)? (id|code|name|abbr\\w*|fips)""",
        whole="state, st, province",
        values="|".join(_STATES.split()),
        reason=_LOCATION,
    ),
    _place(
        "place",
        "location",
        kind="any",
        names="city, town, region, neighbou?rhood, district, latitude, longitude, municipality, borough, geograph\\w+, "
        "location, territory, area code, assessment area, school (dist|zone|rating), subdivision, geo ?(code|hash), "
        "coord\\w*, (property|subject|home|address|geography|gps) (lat|long|lng), lmi (area|flag|indicator), holc",
        whole="lat, lon, lng, long",
        reason=_LOCATION,
    ),
    _process(
        "loan_officer",
        "loan officer",
        names="officer, mlo, nmlsr?, loan originator, lo (id|name|code|number), loan (advisor|consultant)",
        whole="lo, originator( id)?, banker",
    ),
    _process(
        "staff",
        "member of staff",
        names="""underwriter, processor, appraiser, closer, agent, employee (id|code|name), analyst, reviewer, approver,
            (account|sale|relationship) (executive|manager|rep), assigned to, (uw|ae|rep|manager) (name|id|initial),
            (created|entered|approved|reviewed|underwritten|processed|decided|updated) by""",
        whole="uw, ae, manager, user( id)?",
    ),
    _process("branch", "branch", names="branch, cost center", whole="office( id| name)?"),
    _process(
        "seller",
        "seller",
        names="seller, (broker|correspondent|dealer|supplier|realtor|builder) (name|id|code)",
        whole="broker, correspondent",
        unless="credit, concession",
    ),
    _process(
        "lender",
        "lender",
        names="lei, respondent, (lender|institution|bank|originator) (name|id|code), legal entity",
        whole="lender, institution, bank",
    ),
    _process("regulator", "regulator", names="regulator, agency (code|name|abbr\\w*)"),
    _process(
        "aus_result",
        "underwriting system's result",
        names=r"(aus|du|lp|lpa|gus|underwriting system)( \d)? (result|recommendation|finding|decision|response|status)",
        values="(approve|accept|refer|caution)[ /_-]*(in)?eligible|refer with caution|caution|out of scope",
        hmda_codes={
            "1": "Approve/Eligible",
            "2": "Approve/Ineligible",
            "3": "Refer/Eligible",
            "4": "Refer/Ineligible",
            "5": "Refer with Caution",
            "6": "Out of Scope",
            "7": "Error",
            "8": "Accept",
            "9": "Caution",
            "10": "Ineligible",
            "11": "Incomplete",
            "12": "Invalid",
            "13": "Refer",
            "14": "Eligible",
            "15": "Unable to Determine",
            "16": "Other",
            "17": "Not applicable",
            "1111": "Exempt",
        },
    ),
    _process("aus", "automated underwriting system", names="aus, automated underwriting"),
    _process("score_model", "credit scoring model", names="(score|scoring|fico) (model|type|version)"),
    _process("program", "affordable program", names="program(me)? (indicator|flag), affordable program, home ?ready"),
    _process("valuation_method", "valuation method", names="(valuation|appraisal) (method|type|waiver)"),
    Role(
        "borrowers",
        "number of borrowers",
        "on_request",
        names="""(number|count) (of )?(borrower|applicant), (borrower|applicant) count, joint (application|flag),
            (has|with) co (applicant|borrower|signer), co (applicant|borrower|signer) (flag|indicator|present)""",
        whole="application type, co (applicant|borrower|signer), joint",
        why=MARRIAGE,
        unknown_codes=(99,),
        reason="The number of applicants adds to the loan's risk",
        too_low="The number of applicants ({value}) adds to the loan's risk",
    ),
    Role(
        "retired",
        "retirement status",
        "on_request",
        names="retired, retiree, pensioner, pension income, retirement (status|flag|indicator|income), medicare",
        why="it stands in for age",
    ),
    Role(
        "military_status",
        "military status",
        "on_request",
        names="military, veteran, active duty, service ?member, armed force, scra",
        why="some states protect it",
    ),
    Role(
        "note_rate",
        "note rate",
        "on_request",
        "number",
        names="(note|interest|original|contract|coupon|mortgage|loan|locked|initial) rate, rate of interest",
        whole="rate, coupon, interest",
        unless="rate type",
        why="it is the lender's price, and stands in for the calendar",
        unit="pct",
        low=0,
        high=100,
        typical=(0.5, 50),
        unknown_codes=(999, 1111, 9999),
        too_high="The interest rate of {value} adds to the loan's risk",
    ),
)
