"""A points table's whole decision as one query, in the SQL that DuckDB, SQLite and PostgreSQL share."""

import math
import re
from collections.abc import Iterable

import jinja2

from mortgage_assets.export.segments import MISSING, UNREADABLE, PointsScale, Reason, Segment
from mortgage_assets.scoring.fields import ABSENT, Field
from mortgage_assets.scoring.reasons import LEAST_CONTRIBUTIONS, NOBODY_QUALIFIES, NOBODY_QUALIFIES_CODE
from mortgage_assets.scoring.results import RANKS
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.sources.reading.columns import NO_NUMBER
from mortgage_assets.warehouse.schema import literal, quote

_NO_INPUT = "-1"
_AROUND_DIGITS = {
    "usd": "minus || '$' || digits",
    "pct": "minus || digits || '%'",
    "months": "minus || digits || ' months'",
}
_PORTABLE = (
    (r"(\w+) ILIKE ('\w*')", r"UPPER(\1) = UPPER(\2)"),
    (r"\bif\(([^,()]+), ([^,()]+), ([^,()]+)\)", r"CASE WHEN \1 THEN \2 ELSE \3 END"),
    (r"\bround\(([^,()]+), (\d)\)", r"SIGN(\1) * FLOOR(ABS(\1) * 1e\2 + 0.5) / 1e\2"),
)
"""DuckDB's own forms in a computed feature, each with one that the three databases agree on."""


def write_query(scorer: Scorer, inputs: list[list[Segment]]) -> str:
    """The query for a version whose model is a points table, given each field's segments."""
    rules, scale = scorer.decider.rules, PointsScale.of(scorer.decider, inputs)
    fields, id_column = rules.fields, scorer.rules.id_column
    groups = [wording.group for wording in rules.wordings] + [own.name for own in fields if not own.is_feature]
    segments, knock_outs = [], [_row(-1, -1, -1, -1, *_words(None))]
    for place, own_segments in enumerate(inputs):
        group = groups.index(groups[place])
        for number, effect in enumerate(segment.effect for segment in own_segments):
            marks = map(int, (effect.refers, effect.is_absent, effect.is_untested))
            shortfalls = map(_double, effect.shortfalls)
            segments.append(_row(place, number, effect.points, *marks, group, *shortfalls, *_words(effect.reason)))
            knock_outs += [_row(place, number, rule, group, *_words(reason)) for rule, reason in effect.rules]

    columns = columns_read(scorer)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    nobody_qualifies = {"reason": literal(NOBODY_QUALIFIES), "code": literal(NOBODY_QUALIFIES_CODE)}
    return environment.get_template("query.sql.jinja").render(
        version=scorer.version,
        study=scorer.record.study,
        is_simulated=scorer.record.is_simulated,
        baselines=range(1, len(rules.baselines) + 1),
        ranks=RANKS,
        segments=segments,
        knock_outs=knock_outs,
        row_id=f"applications.{quote(id_column)}" if id_column else "NULL",
        shown_id="g.row_id" if id_column else "t.line",
        given=[_given(place, own) for place, own in enumerate(columns)],
        parsed=[_parsed(place, own) for place, own in enumerate(columns)],
        located=[_located(place, own, inputs[place], columns) for place, own in enumerate(fields)],
        most_absent=ABSENT * sum(own.is_usual for own in fields),
        passing_points=scale.first_under(rules.cut_off.threshold),
        unreferred_points=scale.first_under(rules.cut_off.refer_threshold),
        least_contributions=list(map(_double, LEAST_CONTRIBUTIONS)),
        shares=", ".join([_NO_INPUT, *(str(place) for place, own in enumerate(fields) if _is_share(own))]),
        sayings=_sayings(fields),
        offset=_double(scale.offset),
        factor=_double(scale.factor),
        nobody_qualifies=nobody_qualifies if rules.approves_nobody else None,
        grade=_grade(scorer, scale),
    )


def columns_read(scorer: Scorer) -> list[Field]:
    """The columns that an application must have. One that a field is computed from may be no field itself."""
    fields = {own.name: own for own in scorer.decider.fields}
    return [fields.get(name, own) for name, own in scorer.reader.needed.items()]


def _row(*values: object) -> str:
    return f"({', '.join(map(str, values))})"


def _words(reason: Reason | None) -> tuple[str, str]:
    return (literal(reason.sentence), literal(reason.code)) if reason else ("''", "''")


def _double(value: float) -> str:
    """With an exponent, DuckDB reads a literal as the very double and not as a decimal."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def _among(texts: Iterable[str]) -> str:
    forms = []
    for text in texts:
        if text.isascii():
            forms.append(literal(text.upper()))
        else:  # SQLite changes the case of ASCII letters only.
            forms += [f"UPPER({literal(form)})" for form in (text, text.upper(), text.lower(), text.title())]
    return f"({', '.join(dict.fromkeys(forms)) or 'NULL'})"


def _given(place: int, own: Field) -> str:
    """A column as it is, and as text in upper case with single spaces."""
    # Unless it is qualified, SQLite takes the quoted name of an absent column for a text.
    column = f"applications.{quote(own.name)}"
    text = f"CAST({column} AS VARCHAR)"
    for blank in "\t\N{NO-BREAK SPACE}":
        text = f"REPLACE({text}, '{blank}', ' ')"
    # Each space becomes two rare signs, and a run of such pairs cancels down to one.
    single_spaced = f"REPLACE(REPLACE(REPLACE({text}, ' ', '¦¬'), '¬¦', ''), '¦¬', ' ')"
    return f"{column} AS raw_{place},\n    COALESCE(UPPER(TRIM({single_spaced})), '') AS text_{place}"


def _parsed(place: int, own: Field) -> str:
    text = f"text_{place}"
    if own.is_category:
        return f"NULLIF({text}, '') AS value_{place}, 0 AS unreadable_{place}"
    words = own.feature.special_words
    is_plain = f"LTRIM({text}, '0123456789.+-E') = '' AND LTRIM({text}, '.+-E') <> ''"
    whens = "".join(f"WHEN {text} IN {_among([word])} THEN {_double(code)} " for word, code in words.items())
    return (
        f"CASE {whens}WHEN {is_plain} THEN CAST(raw_{place} AS DOUBLE PRECISION) END AS value_{place},\n    "
        f"CASE WHEN {is_plain} OR {text} IN {_among([*sorted(NO_NUMBER), *words])} THEN 0 ELSE 1 END "
        f"AS unreadable_{place}"
    )


def _located(place: int, own: Field, segments: list[Segment], columns: list[Field]) -> str:
    """The segment of one input on each row."""
    places = {
        column.name: number for number, column in enumerate(columns) if column.name in (own.sources or [own.name])
    }
    value = f"value_{places[own.name]}" if not own.sources else _computed(own, places)
    unreadable = " + ".join(f"unreadable_{number}" for number in places.values())
    whens = [f"WHEN {unreadable} > 0 THEN {UNREADABLE}", f"WHEN {value} IS NULL THEN {MISSING}"]
    for number, segment in enumerate(segments):
        if segment.spellings:
            whens.append(f"WHEN {value} IN {_among(segment.spellings)} THEN {number}")
        elif segment.numbers and math.isfinite(segment.numbers.high):
            within = "<=" if segment.numbers.includes_high else "<"
            whens.append(f"WHEN {value} {within} {_double(segment.numbers.high)} THEN {number}")
    amount = "NULL" if own.is_category else value
    return (
        f"-- {' '.join(own.name.split())}\n"
        f"  SELECT line, {place} AS input, CAST({amount} AS DOUBLE PRECISION) AS amount, CASE\n    "
        + "\n    ".join(whens)
        + f"\n    ELSE {len(segments) - 1} END AS segment FROM parsed"
    )


def _computed(own: Field, places: dict[str, int]) -> str:
    formula = " ".join(own.feature.sql.split())
    for pattern, portable in _PORTABLE:
        formula = re.sub(pattern, portable, formula)
    formula = re.sub(r"'[^']*'|\w+", lambda word: f"value_{places[word[0]]}" if word[0] in places else word[0], formula)
    return f"UPPER({formula})" if own.is_category else f"({formula})"


def _is_share(own: Field) -> bool:
    """It is quoted as a percentage."""
    return own.feature.unit == "share" and bool(own.feature.role)


def _sayings(fields: list[Field]) -> list[str]:
    """`Feature.say`, from a number's sign and digits."""
    whens = ["WHEN amount IS NULL THEN ''"]
    for place, own in enumerate(fields):
        if own.is_category:
            continue
        for digits, words in ({} if _is_share(own) else own.feature.names).items():
            whens.append(f"WHEN input = {place} AND minus || digits = {literal(digits)} THEN {literal(words)}")
        if around := _AROUND_DIGITS.get("pct" if _is_share(own) else own.feature.unit):
            whens.append(f"WHEN input = {place} THEN {around}")
    return whens


def _grade(scorer: Scorer, scale: PointsScale) -> str:
    ratings = scorer.rules.scale
    whens = [
        f"WHEN t.points >= {scale.first_within(highest)} THEN {literal(grade)}"
        for grade, highest in zip(ratings.grades, ratings.highest_pds, strict=True)
    ]
    return f"CASE {' '.join(whens)} END" if whens else ""
