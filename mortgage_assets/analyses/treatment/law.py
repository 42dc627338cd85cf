"""Which law covers which attribute. It is dated, and it is no legal advice."""

from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.disparities.wording import say_attribute
from mortgage_assets.analyses.treatment.measures import PROXIED_RACE
from mortgage_assets.analyses.treatment.summary import examined
from mortgage_assets.report.elements import Block, Grid, capital
from mortgage_assets.report.results import Results

LAW = {
    "US": (
        "As of January 2027, two federal statutes apply, and their prohibited bases differ. The Equal Credit "
        "Opportunity Act (ECOA) and Regulation B cover race, color, religion, national origin, sex, marital status, "
        "age, receipt of public assistance, and the good-faith exercise of consumer credit rights. They prohibit "
        "disparate treatment, including the intentional use of proxies, and require specific principal reasons for a "
        "denial (12 CFR 1002.9). Regulation B's disparate-impact test was removed from July 21, 2026 (91 FR 21620), a "
        "change under challenge in court.",
        "The Fair Housing Act covers race, color, religion, national origin, sex, familial status and disability. It "
        "does not cover age, marital status or public assistance. Disparate impact still applies to mortgages on its "
        "bases (Inclusive Communities, 2015) and under some state laws; HUD has proposed to remove its own rule on "
        "it. Income is not a prohibited basis under either statute: low- and moderate-income tracts are the concern "
        "of the Community Reinvestment Act.",
    ),
    "UK": (
        "As of January 2027, under section 19 of the Equality Act 2010, a neutral practice that disadvantages a "
        "protected group is unlawful unless it is a proportionate means to a legitimate aim. In services such as "
        "lending, it covers age, disability, gender reassignment, race, religion or belief, sex and sexual "
        "orientation. Age has an exception for financial services, where an assessment of risk rests on relevant "
        "information from a reliable source. Marriage and civil partnership does not apply to services.",
        "Since February 5, 2026, Articles 22A to 22D of the UK GDPR allow solely automated decisions with "
        "information, representations, human intervention and a right to contest.",
    ),
}
_UNDER_BOTH = ("race", "ethnicity", "national_origin", "religion", "sex", "pregnancy")
BASES = {
    "US": {
        **dict.fromkeys(_UNDER_BOTH, "ECOA and the Fair Housing Act"),
        **dict.fromkeys(("age", "birth_date", "marital_status", "public_assistance"), "ECOA only"),
        **dict.fromkeys(("familial_status", "disability"), "The Fair Housing Act only"),
        "language": "Neither names it, but it can stand for national origin",
    },
    "UK": {
        **dict.fromkeys((*_UNDER_BOTH, "disability", "sexual_orientation"), "The Equality Act"),
        **dict.fromkeys(("age", "birth_date"), "The Equality Act, with an exception for financial risk assessment"),
        "marital_status": "The Equality Act does not apply it to services",
    },
}
"""By jurisdiction and column role."""


def framing(results: Results) -> Iterator[Block]:
    study = results.study
    if not study.attributes and study.kind != "examination":
        return
    jurisdiction = results.settings.jurisdiction
    yield from LAW[jurisdiction]
    covered = [
        {
            "attribute": capital(say_attribute(attribute.name)),
            "law": BASES[jurisdiction].get(attribute.role, "Not classified here"),
        }
        for attribute in study.attributes
        if not attribute.parts
    ]
    if (found := examined(results)) and found.proxied:
        covered.append({"attribute": capital(PROXIED_RACE), "law": BASES[jurisdiction]["race"]})
    if covered:
        columns = {"attribute": ("Attribute", "{}"), "law": ("Covered by", "{}")}
        yield Grid("The attributes in this study", pd.DataFrame(covered), columns)
    yield "This report is a statistical screen. It is evidence, and states no legal conclusion."
