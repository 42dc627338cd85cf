import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mortgage_assets.loans.schemas import LABELS
from mortgage_assets_tests.loan_files import origination, performance, yyyymm
from mortgage_assets_tests.support import build, query, save

CUTOFF = 202212
LABELING = ["freddie_originations", "freddie_cohorts"]
READINGS = {
    "s": ("survived", False, False, False),
    "p": ("prepaid", False, False, False),
    "B": ("bad", True, True, True),
    "f": ("bad", True, False, True),
    "t": ("survived", False, False, True),
    "r": ("removed", None, None, None),
    "u": ("unobserved", None, None, None),
    "i": ("immature", None, None, None),
}


def late(start, months, relief=0, **flag):
    return {start + n: {"months_late": n + 1} | (flag if n < relief else {}) for n in range(months)}


# What happens in which month, the readings at 12, 24 and 36 months, and how the history differs from a whole one.
CASES = {
    "always current": ({}, "sss", {}),
    "60 days, then cures": (late(5, 2), "sss", {}),
    "90 days, then cures": (late(5, 3), "BBB", {}),
    "90 days in the window's last month": (late(22, 3), "sBB", {}),
    "90 days a month after it": (late(23, 3), "ssB", {}),
    "prepays": ({10: {"exit_code": "01"}}, "ppp", {}),
    "90 days, then prepays": (late(3, 3) | {15: {"exit_code": "01"}}, "BBB", {}),
    "prepays after the window": ({30: {"exit_code": "01"}}, "ssp", {}),
    "short sale without 90 days": ({14: {"months_late": 2, "exit_code": "03"}}, "sBB", {}),
    "third-party sale": ({14: {"months_late": 2, "exit_code": "02"}}, "sBB", {}),
    "REO is a letter code": ({20: {"months_late": "RA"}, 21: {"months_late": "RA", "exit_code": "09"}}, "sBB", {}),
    "12 is more than 3": ({18: {"months_late": 12}}, "sBB", {}),
    "repurchased": ({9: {"exit_code": "96"}}, "rrr", {}),
    "reperforming sale": ({20: {"exit_code": "16"}}, "srr", {}),
    "history stops": ({}, "suu", {"absent": range(16, 99)}),
    "history starts late": ({}, "uus", {"absent": range(28)}),
    "rows are not months": (late(25, 3), "ssB", {"absent": range(5, 13)}),
    "the window's last month is missing": ({}, "sss", {"absent": [24]}),
    "age restarts": ({28: {"modification": "Y", "age_months": 0}, 34: {"months_late": 3, "age_months": 6}}, "ssB", {}),
    "modified, never late": ({16: {"modification": "Y"}}, "stt", {}),
    "a recovery": ({16: {"other_recovery_usd": "10.00"}}, "stt", {}),
    "forbearance": (late(14, 6, 6, assistance="F"), "sff", {}),
    "disaster": (late(14, 4, 4, is_disaster="Y"), "sff", {}),
    "three months after forbearance": (late(12, 7, 4, assistance="F"), "sff", {}),
    "four months after forbearance": (late(12, 8, 4, assistance="F"), "sBB", {}),
    "forbearance ends in a short sale": (
        late(14, 6, 6, assistance="F") | {20: {"exit_code": "03", "assistance": "F"}},
        "sBB",
        {},
    ),
    "a repayment plan is no relief": (late(14, 4, 4, assistance="R"), "sBB", {}),
    "unknown status": ({8: {"months_late": "XX"}}, "sss", {}),
    "window ends at the cut-off": ({}, "ssi", {"first": 202101}),
    "window ends after the cut-off": ({}, "sii", {"first": 202102}),
    "immature though late": (late(3, 3), "Bii", {"first": 202112}),
    "immature though prepaid": ({4: {"exit_code": "01"}}, "pii", {"first": 202112}),
}


def labels(folder, histories, release=46):
    loans, rows = "", ""
    for number, (events, options) in enumerate(histories):
        loan, first = f"F19Q1{number:07d}", options.get("first", 201903)
        loans += origination(loan, release, first)
        for month in [m for m in range(60) if yyyymm(first, m) <= CUTOFF and m not in options.get("absent", ())]:
            rows += performance(loan, yyyymm(first, month), release, **events.get(month, {}))
            if "exit_code" in events.get(month, {}):
                break
    found = query(
        build(folder / "home", save(folder / "in", a=loans, b=rows), only=LABELING), "FROM freddie_cohorts ORDER BY ALL"
    )
    found = found[["status", *LABELS]].astype(object)
    return [tuple(row) for row in found.where(pd.notna(found), None).to_numpy()]


@pytest.mark.parametrize("release", [26, 30, 46, 47])
def test_every_layout_gives_the_right_labels(tmp_path, release):
    found = labels(tmp_path, [(events, options) for events, _, options in CASES.values()], release)
    for number, (name, (_, readings, _)) in enumerate(CASES.items()):
        assert found[4 * number : 4 * number + 4] == [READINGS[letter] for letter in readings + "i"], name


def by_the_rules(events, horizon):
    """The definitions, restated month by month."""
    end = min([month for month, event in events.items() if "exit_code" in event], default=46)
    window = {month: event for month, event in events.items() if month <= min(end, horizon)}
    lost = any(e.get("months_late") == "RA" or e.get("exit_code") in ("02", "03", "09", "15") for e in window.values())
    months = [month for month, event in window.items() if event.get("months_late") in (3, 7)]
    unexcused = [m for m in months if not any(window.get(m - back, {}).get("assistance") == "F" for back in range(4))]
    fate = {"01": "prepaid", "96": "removed"}.get(
        window.get(end, {}).get("exit_code"), "survived" if end >= horizon else ""
    )
    happened = (lost or months, lost or unexcused, lost or months or any("modification" in e for e in window.values()))
    flags = [True if event else False if fate in ("prepaid", "survived") else None for event in happened]
    return ("bad" if flags[0] else fate, *flags)


EVENTS = [
    {"months_late": 3},
    {"months_late": 7},
    {"months_late": 2},
    {"months_late": "RA"},
    {"assistance": "F"},
    {"months_late": 3, "assistance": "F"},
    {"modification": "Y"},
]
EVENTS += [{"exit_code": code} for code in ("01", "03", "96")]


@settings(max_examples=5)
@given(st.lists(st.dictionaries(st.integers(0, 40), st.sampled_from(EVENTS), max_size=5), min_size=20, max_size=40))
def test_labels_follow_the_rules_on_any_history(tmp_path_factory, histories):
    found = labels(tmp_path_factory.mktemp("any"), [(events, {}) for events in [*histories, {}]])
    for number, events in enumerate(histories):
        assert found[4 * number : 4 * number + 3] == [by_the_rules(events, horizon) for horizon in (12, 24, 36)]
