"""Columns about who the applicant is: protected attributes, which are audited, and personal data, which is dropped."""

from functools import partial

from mortgage_assets.studies.roles.role import Role

NOT_PROVIDED = "Not provided"
_protected = partial(Role, use="protected", why="it is a protected attribute")
_personal = partial(Role, use="personal", kind="category", why="it is personal data")

PERSON = "(applicant|borrower|customer|client|person|owner|holder|member|spouse|buyer|signer|head|debtor|obligor)"
_THING = """(loan|account|credit|file|line|trade|property|home|house|building|housing|vehicle|car|business|company|firm
    |mortgage|note|card|appraisal|report|score|structure|dwelling|bureau|relationship|roof|lien|pool|collateral|unit
    |application|job|employment|address|email|phone|device|delinquency|inquiry|bankruptcy|document|history|bank)"""
_THING = "".join(_THING.split())
_AGE_OF_A_THING = rf"""{_THING} ((?!{PERSON})\w+ )?age, age (in \w+ )?(of )?(the )?{_THING}(?! {PERSON}),
    age (of )?(the )?(oldest|newest|youngest|most recent)(?! (co )?{PERSON}| child)"""
_UNKNOWN = dict.fromkeys(("3", "4", "5"), NOT_PROVIDED)
_RACES = {
    "1": "American Indian or Alaska Native",
    **dict.fromkeys(("2", "21", "22", "23", "24", "25", "26", "27"), "Asian"),
    "3": "Black or African American",
    **dict.fromkeys(("4", "41", "42", "43", "44"), "Native Hawaiian or Other Pacific Islander"),
    "5": "White",
    **dict.fromkeys(("6", "7", "8"), NOT_PROVIDED),
}

PROTECTED = (
    _protected(
        "race",
        "race",
        kind="category",
        names=r"race, racial, minority, black, white, asian, african american, caucasian, native american, "
        r"american indian, pacific islander, alaskan? native, hawaiian, "
        r"(person|people) of colou?r, nonwhite, skin colou?r, bisg, bipoc, indigenous, tribal, caste",
        whole="colou?r",
        unless="collar, list, knight, label, goods",
        values=r".*\b(white|black|asian|african|caucasian|hispanic|latino|american indian|islander)\b(?!.collar).*",
        hmda_codes=_RACES,
    ),
    _protected(
        "ethnicity",
        "ethnicity",
        kind="category",
        names=r"\w*ethnic\w*, hispanic, latin[oax]",
        hmda_codes={
            **dict.fromkeys(("1", "11", "12", "13", "14"), "Hispanic or Latino"),
            "2": "Not Hispanic or Latino",
            **_UNKNOWN,
        },
    ),
    _protected(
        "sexual_orientation",
        "sexual orientation",
        names=r"sexual\w*, lgbt\w*, gay, same sex, transgender",
        whole="orientation",
        values="heterosexual|straight|gay|lesbian|bisexual|homosexual",
    ),
    _protected(
        "sex",
        "sex",
        kind="category",
        names=r"sex, \w*gender\w*, female, male, wom[ae]n, salutation, honorific, name prefix",
        whole="m[ae]n",
        values=r"(fe)?male\b.*|m|f|(wo)?m[ae]n|mrs?\.?|ms\.?|miss|joint|non.?binary",
        hmda_codes={"1": "Male", "2": "Female", **_UNKNOWN, "6": "Joint"},
    ),
    _protected(
        "birth_date",
        "date of birth",
        names="birth, born, birthday",
        unless="country, place, nation, foreign, native, city, state, us, abroad",
    ),
    _protected(
        "age",
        "age",
        names="age, aged, elderly, senior citizen, year old, (over|above|under) (62|65), 62 (plus|or older)",
        whole="senior, generation, young",
        unless=_AGE_OF_A_THING,
        typical=(16, 125),
        unknown_codes=(8888, 9999),
    ),
    _protected(
        "marital_status",
        "marital status",
        kind="category",
        names=r"\w*marital\w*, (un)?married, marriage, divorced?, widow\w*, spous\w+, husband, wife, maiden, "
        r"(civil|family|personal|relationship|mar) status, civil (union|partner\w*), domestic partner\w*, alimony",
        whole="single, separated, relationship, partner",
        values=r".*\b((un)?married|single(?!.fam)|divorced|widow\w*|separated|civil (marriage|union)|husband|wife)\b.*",
    ),
    _protected(
        "pregnancy", "pregnancy or parental leave", names=r"\w*pregnan\w+, maternity, (paternity|parental) leave"
    ),
    _protected(
        "familial_status",
        "familial status",
        names=r"""familial, child\w*, kid, depend[ae]nt, (family|household) (size|member|type|composition|count),
            (number|size|count) (of |in )?(family|household|people|person|dep), single (parent|mother|father),
            minor$""",
        unless="variable, single family, delinquen\\w+, derogatory",
        jurisdictions=("US",),
    ),
    _protected(
        "national_origin",
        "national origin",
        kind="category",
        names=r"""nationality, national origin, \w*citizen\w*, immigra\w+, ancestry, foreign\w*, alien,
            visa (status|type),
            (country|place|nation) (of )?(birth|origin), (birth|origin|native|home|passport) (country|place), born,
            residency (status|type), permanent resident, green card, itin, daca, non ?resident, refugee, asyl\w+,
            naturali[sz]\w+, work (permit|authorization)""",
        whole="origin, country, visa",
        unless="transaction, currency, exchange, asset, income",
        values="(united.states|usa?|mexico|china|india|canada|philippines|vietnam|germany|cuba|el.salvador|korea|"
        "nigeria|haiti|jamaica|guatemala|colombia|brazil|poland|pakistan|united.kingdom|france|italy|japan)",
    ),
    _protected(
        "language",
        "language",
        kind="category",
        names=r"\w*language\w*, english, spanish, lep, interpreter, mother tongue",
        values="english|spanish|chinese|mandarin|cantonese|vietnamese|korean|tagalog|arabic|russian|french|creole",
    ),
    _protected(
        "religion",
        "religion",
        kind="category",
        names=r"\w*religio\w+, faith, creed, belief, church, denomination, muslim, christian, jewish, catholic, hindu",
        unless="good faith",
        values=r"christian\w*|catholic|protestant|muslim|islam|jewish|judaism|hindu\w*|buddhis\w+|sikh|atheist|mormon",
    ),
    _protected(
        "disability",
        "disability",
        names=r"\w*disab\w+, handicap\w*, impair\w+, wheelchair, ssdi, (health|medical) (condition|status)",
        unless="credit impair\\w+, loan, amount impair\\w+",
    ),
    _protected(
        "public_assistance",
        "receipt of public assistance",
        names="""(public|government|social|housing|income) (assistance|aid|benefit), welfare, food stamp, snap, tanf,
            ssi, wic, medicaid, section 8, housing voucher, (unemployment|receive|on) (benefit|assistance),
            social security (income|benefit)""",
        whole="assistance, benefit",
        unless="snap shot",
        jurisdictions=("US",),
    ),
)

_COMMON_SURNAMES = (
    "smith|johnson|williams|brown|jones|garcia|miller|davis|rodriguez|martinez|hernandez|lopez|gonzalez|wilson|"
    "anderson|thomas|taylor|moore|jackson|martin|lee|perez|thompson|harris|nguyen|kim|patel|chen|washington"
)
GIVEN_NAMES = frozenset(
    """aaron adam alan alex alice amanda amy ana andrea andrew angela ann anna anthony ashley barbara ben beth
    betty bill bob brandon brenda brian carlos carmen carol catherine charles chris christina christine
    christopher cynthia dan daniel dave david deborah debra denise dennis diana diane donald donna dorothy
    douglas ed edward elizabeth emily emma eric frank gary george greg gregory heather helen henry jack jacob
    james jane janet jason jeff jeffrey jennifer jerry jessica jim joe john jonathan jorge jose joseph joshua
    juan julie justin karen kate katherine kathleen kelly ken kenneth kevin kim kimberly larry laura lauren
    linda lisa luis margaret maria mark mary matt matthew megan melissa michael michelle miguel mike mohammed
    nancy nicholas nicole olivia pamela pat patricia patrick paul peter priya rachel raj raymond rebecca richard
    robert ronald rosa ruth ryan sam samantha samuel sandra sara sarah scott sharon stephanie stephen steve
    steven sue susan teresa thomas tim timothy tina tom tony tyler wei william""".split()  # noqa: SIM905
)
"""Common first names, by which a column of people's names is told from one of other two-word labels."""
_NOT_A_NAME = """loan officer, lender, seller, servicer, branch, broker, product, program, state, county, city, msa,
            tract,
    type, status, model, channel, purpose, institution, bank, region, agency, plan, originator, underwriter"""
PERSONAL = (
    _personal(
        "surname",
        "surname",
        names="surname, (last|family) name, name last",
        unless="loan officer, underwriter",
        values=_COMMON_SURNAMES,
    ),
    _personal(
        "person_name",
        "name",
        names=rf"""(first|middle|given|full|legal|nick|user|contact|{PERSON})( \d)? name, forename,
            name (first|of {PERSON})""",
        whole=rf"name, (co )?{PERSON}, initial",
        values=rf"[a-z.]+( [a-z.]+)? ({_COMMON_SURNAMES})|({_COMMON_SURNAMES}), .+",
        unless=_NOT_A_NAME,
    ),
    _personal(
        "street_address",
        "street address",
        names="street, address",
        unless="""state, zip, postal, city, county, year, month, time, length, since, change, match, count, verified,
            type""",
        values=r"\d+ [\w .]+ (st|street|ave|avenue|rd|road|dr|drive|ln|lane|blvd|way|ct|court|pl|place)\b.*",
    ),
    _personal(
        "employer",
        "employer",
        names="employer, (company|business|organization) name, employment title, job title",
        whole="company",
        unless="year, month, time, length, duration, tenure, type, size, count, number of, verified",
    ),
    _personal(
        "contact",
        "e-mail address or phone number",
        names="e ?mail, (tele|cell ?|mobile )?phone, mobile number, fax, url",
        whole="cell, mobile",
        unless="flag, has, verified, change, type, count, age, valid, provided",
        values=r"\S+@\S+\.\w+|(\+?1[ .-])?\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}",
    ),
    _personal(
        "personal_id",
        "personal identifier",
        names=rf"""ssn, social security (number|no), itin, tin, tax (payer )?id, passport, driver licen[cs]e,
            national id,
            iban, routing number, parcel, {PERSON} (id|key|number|no|reference)$""",
        unless="flag, has",
        values=r"(\d{3}|[x*]{3})-(\d\d|[x*]{2})-\d{4}",
    ),
    _personal(
        "free_text",
        "free text",
        names="comment, remark, narrative, memo, free (form )?text",
        whole="note",
        unless="amount",
    ),
)
