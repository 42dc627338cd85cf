"""Lines of the agencies' files, with any field set by its name."""

from mortgage_assets.sources.freddie import layouts as freddie


def yyyymm(first, month):
    """The calendar month that is `month` on the clock of a loan whose month 1 is `first`."""
    year, index = divmod(first // 100 * 12 + first % 100 - 2 + month, 12)
    return year * 100 + index + 1


def _changed(names, text, changes):
    fields = dict(zip(names, text.split("|"), strict=False))
    assert changes.keys() <= fields.keys()
    return "|".join(map(str, (fields | changes).values())) + "\n"


def origination(loan, release=46, first=201903, **changes):
    """A line of a Freddie Mac origination file."""
    postal, tail = ("045", "N|||N|2|N|9999") if release == 47 else ("04500", "Other servicers|||9||2|N|7")
    text = f"740|{first}|N|204902||000|1|P|80|35|200000|80|4.5|R|N|FRM|ME|SF|{postal}|{loan}|P|360|02|A BANK, N.A."
    names = freddie.ORIGINATIONS_FROM_47 if release == 47 else freddie.ORIGINATIONS_TO_46
    return _changed(names[: {19: 26, 26: 30, 30: 31}.get(release, 32)], f"{text}|{tail}", changes)


def performance(loan, month, release=46, **changes):
    """A line of a Freddie Mac performance file."""
    text = f"{loan}|{month}|199000.00|0|1|359|||||4.500|0.00||||||||||||||999||||||199000.00|7|OTHER|"
    return _changed(freddie.PERFORMANCE[: {19: 24, 26: 30, 47: 35}.get(release, 32)], text, changes)


def vintage(loans=range(1, 41), release=46, quarter="F19Q1", months=14, late=()):
    """The text of an origination file and of its performance file. The loans in `late` go bad in month 5."""
    ids = {n: f"{quarter}{n:0{12 - len(quarter)}d}" for n in loans}
    rows = [
        performance(loan, yyyymm(201903, month), release, months_late=3 if n in late and month == 5 else 0)
        for n, loan in ids.items()
        for month in range(1, months + 1)
    ]
    return "".join(origination(loan, release) for loan in ids.values()), "".join(rows)


# Each field's number in Fannie Mae's glossary, restated here so that the reader's own list is put to the test.
# fmt: off
FANNIE_NUMBERS = {
    "pool_id": 1, "loan_id": 2, "month": 3, "channel": 4, "seller": 5, "servicer": 6, "original_rate": 8, "rate": 9,
    "original_balance": 10, "balance_at_issuance": 11, "balance": 12, "term": 13, "note_month": 14,
    "first_payment_month": 15, "age": 16, "months_left": 17, "maturity": 19, "ltv": 20, "cltv": 21, "borrowers": 22,
    "dti": 23, "borrower_score": 24, "co_borrower_score": 25, "first_time_buyer": 26, "purpose": 27,
    "property_type": 28, "units": 29, "occupancy": 30, "state": 31, "msa": 32, "zip": 33, "insurance_pct": 34,
    "product": 35, "months_late": 40, "modified": 42, "exit_code": 44, "exit_month": 45, "removal_balance": 46,
    "last_paid_month": 51, "foreclosure_month": 52, "disposition_month": 53, "foreclosure_costs": 54,
    "upkeep_costs": 55, "recovery_costs": 56, "miscellaneous_costs": 57, "taxes": 58, "sale_proceeds": 59,
    "credit_enhancement_proceeds": 60, "make_whole_proceeds": 61, "other_proceeds": 62, "non_interest_balance": 63,
    "principal_forgiven": 64, "insurance_payer": 73, "program": 79, "write_off": 80, "valuation": 86,
    "assistance": 102, "high_ltv_refinance": 103, "deal_name": 104, "deferral": 106, "lowest_score": 111,
    "vantage_score": 114,
}
ACQUISITION_NUMBERS = [2, 4, 5, 8, 10, 13, 14, 15, 20, 21, 22, 23, 24, 26, 27, 28, 29, 30, 31, 33, 34, 35, 25, 73, 81]
PERFORMANCE_NUMBERS = [2, 3, 6, 9, 12, 16, 17, 18, 19, 32, 40, 42, 44, 45, *range(51, 65), 105, 80, 74]
FANNIE_LOAN = {
    "channel": "R", "seller": "A Bank, N.A.", "original_rate": "4.625", "original_balance": "200000.00", "term": 360,
    "ltv": 80, "cltv": 80, "borrowers": 1, "dti": 35, "borrower_score": 740, "first_time_buyer": "N", "purpose": "P",
    "property_type": "SF", "units": 1, "occupancy": "P", "state": "PR", "msa": "41980", "zip": "007", "product": "FRM",
}
# fmt: on


def fannie_loan(number, months=14, first=200709, start=0, events=None, **changes):
    """A loan's rows, as fields by name. `events` changes fields by month, and a zero balance code ends the history."""
    loan = FANNIE_LOAN | {"loan_id": f"{number:012d}", "first_payment_month": first, "note_month": yyyymm(first, -1)}
    rows = []
    for month in range(start, months + 1):
        event = (events or {}).get(month, {})
        row = {"month": yyyymm(first, month), "balance": "0.00" if len(rows) < 6 else "199000.00"}
        if "exit_code" in event:
            row |= {"months_late": "XX", "balance": "0.00", "removal_balance": "199000.00", "exit_month": row["month"]}
        else:
            row |= {"months_late": "00", "rate": "4.625", "age": month, "months_left": 360 - month, "modified": "N"}
            row["maturity"] = yyyymm(first, 360)
        rows.append(loan | row | changes | event)
        if "exit_code" in event:
            break
    return rows


def _fannie_line(row, numbers, is_pair):
    cells = {}
    for name, value in row.items():
        if value and (name.endswith("month") or name == "maturity"):
            has_day = name in ("month", "last_paid_month", "foreclosure_month", "disposition_month")
            between = ("/01/" if has_day else "/") if is_pair else ""
            value = f"{value % 100:02d}{between}{value // 100}"
        cells[FANNIE_NUMBERS[name]] = str(value)
    return "|".join(cells.get(number, "") for number in numbers) + "\n"


def single_file(*loans, fields=113):
    """The text of Fannie Mae's single file."""
    return "".join(_fannie_line(row, range(1, fields + 1), is_pair=False) for rows in loans for row in rows)


def older_pair(*loans):
    """The texts of Fannie Mae's acquisition file and performance file."""
    lines = []
    for row in [row for rows in loans for row in rows]:
        balance = row.get("removal_balance") or ("" if row["balance"] == "0.00" else row["balance"])
        status = "X" if row["months_late"] == "XX" else int(row["months_late"])
        lines.append(_fannie_line(row | {"balance": balance, "months_late": status}, PERFORMANCE_NUMBERS, is_pair=True))
    return "".join(_fannie_line(rows[0], ACQUISITION_NUMBERS, is_pair=True) for rows in loans), "".join(lines)
