"""The scorecard as one SQL expression, in the SQL that DuckDB, SQLite and PostgreSQL share."""

from mortgage_assets.models.bins import Bins, exact, key_of
from mortgage_assets.sources.reading.cells import BLANKS
from mortgage_assets.warehouse.schema import literal, quote

_WIDE_SPACES = "\t\N{NO-BREAK SPACE}"
"""They stand in the SQL as they are, since the databases share no way to name a character."""
_HALVINGS = 4
"""Runs of up to 16 spaces inside a category become one."""


def expression(points: dict[str, list[int]], bins: dict[str, Bins]) -> str:
    """The sum of a CASE for each feature, over columns named after the features."""
    terms = []
    for name, own_points in points.items():
        cases, otherwise = _number_cases(bins[name]) if bins[name].groups is None else _category_cases(bins[name])
        whens = "".join(f"\n  WHEN {test} THEN {own_points[place]}" for test, place in cases)
        terms.append(f"CASE{whens}\n  ELSE {own_points[otherwise]} END")
    return "\n+ ".join(terms)


def _number_cases(bins: Bins) -> tuple[list[tuple[str, int]], int]:
    """Tests in order, each with its bin, and the bin of the rest."""
    value = quote(bins.name)
    cases = [(f"{value} IS NULL", bins.missing)]
    if bins.special_words:  # The column may hold text.
        cases.append((_is_among(bins.name, sorted(BLANKS)), bins.missing))
        cases += [(_is_among(bins.name, [word]), bins.locate_one(code)) for word, code in bins.special_words.items()]
        value = f"CAST({value} AS DOUBLE PRECISION)"
    cases += [(f"{value} = {_double(code)}", place) for place, code in enumerate(bins.special, bins.ordinary)]
    if bins.unknown_codes:
        cases.append((f"{value} IN ({', '.join(map(_double, bins.unknown_codes))})", bins.missing))
    if bins.low is not None:
        cases.append((f"{value} < {_double(bins.low)}", bins.missing))
    if bins.high is not None:
        cases.append((f"{value} > {_double(bins.high)}", bins.missing))
    within = "<" if bins.closed == "left" else "<="
    cases += [(f"{value} {within} {_double(edge)}", place) for place, edge in enumerate(bins.edges)]
    return cases, bins.ordinary - 1


def _category_cases(bins: Bins) -> tuple[list[tuple[str, int]], int]:
    cases = [(f"{quote(bins.name)} IS NULL", bins.missing)]
    cases += [(_is_among(bins.name, group), place) for place, group in enumerate(bins.groups or ()) if group]
    cases.append((_is_among(bins.name, [*sorted(BLANKS), *map(exact, bins.unknown_codes)]), bins.missing))
    return cases, bins.unseen


def _is_among(name: str, texts: list[str]) -> str:
    """A test that ignores case and spacing, as Python does."""
    column = f"CAST({quote(name)} AS VARCHAR)"
    for character in _WIDE_SPACES:
        column = f"REPLACE({column}, '{character}', ' ')"
    if any(" " in text for text in texts):
        for _ in range(_HALVINGS):
            column = f"REPLACE({column}, '  ', ' ')"
    spellings = dict.fromkeys(spelling for text in texts for spelling in _spellings(text))
    return f"UPPER(TRIM({column})) IN ({', '.join(spellings)})"


def _spellings(text: str) -> list[str]:
    text = " ".join(text.split())
    if not text.isascii():  # SQLite changes the case of ASCII letters only.
        return [f"UPPER({literal(form)})" for form in (text, text.upper(), text.lower(), text.title())]
    key = key_of(text)
    if key.isdigit():  # A whole code may come from a column of floats, or be padded with zeros.
        return [
            literal(form) for form in (text, key, f"{key}.0", f"{key}.00", key.zfill(2), key.zfill(3), key.zfill(5))
        ]
    return [literal(text.upper())]


def _double(value: float) -> str:
    """An exponent makes a literal a double, which long decimals need if they are to compare exactly."""
    text = exact(value)
    return text if len(text) < 12 or "e" in text else f"{text}e0"
