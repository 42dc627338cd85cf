"""A points table as a PMML 4.4 Scorecard, with reason codes."""

import math
from collections import Counter
from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mortgage_assets.export.segments import MISSING, Effect, PointsScale, Segment
from mortgage_assets.export.specification import supplied_name
from mortgage_assets.scoring.decider import Decider
from mortgage_assets.scoring.fields import ABSENT, Field
from mortgage_assets.scoring.results import RANKS
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.sources.reading.columns import NO_NUMBER

NO_REASON = "NO_REASON"
"""The code of a value that the model replaced, or that is no worse than the baseline's. A notice must skip it."""
_OPTYPES = {"string": "categorical", "integer": "categorical", "double": "continuous"}


def write_pmml(scorer: Scorer, inputs: list[list[Segment]]) -> str:
    """The document for a version whose model is a points table, given each field's segments."""
    decider, scale = scorer.decider, PointsScale.of(scorer.decider, inputs)
    root = Element("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4")
    simulated = " Fitted on SIMULATED data." if scorer.record.is_simulated else ""
    description = f"Version {scorer.version} of {scorer.record.study}.{simulated}"
    header = SubElement(root, "Header", description=description, modelVersion=scorer.version)
    SubElement(header, "Application", name="mortgage-assets")
    dictionary, derived = SubElement(root, "DataDictionary"), SubElement(root, "TransformationDictionary")
    card = SubElement(root, "Scorecard", modelName=scorer.record.study, functionName="regression")
    card.attrib |= {"useReasonCodes": "true", "reasonCodeAlgorithm": "pointsBelow", "baselineMethod": "other"}
    schema = SubElement(card, "MiningSchema")
    for place, own in enumerate(decider.fields):
        is_text = own.is_category or bool(own.feature.special_words)
        dictionary.append(_typed("DataField", supplied_name(own), "string" if is_text else "double"))
        SubElement(schema, "MiningField", name=supplied_name(own))
        _add_segment_field(derived, place, own, inputs[place])
    card.append(_outputs(scorer, inputs, scale))
    card.append(_characteristics(decider, inputs, scale))
    indent(root)
    return tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _typed(tag: str, name: str, data_type: str, *children: Element, **more: str) -> Element:
    element = Element(tag, more, name=name, optype=_OPTYPES[data_type], dataType=data_type)
    element.extend(children)
    return element


def _field(name: str) -> Element:
    return Element("FieldRef", field=name)


def _constant(value: str | float) -> Element:
    element = Element("Constant", dataType={str: "string", int: "integer", float: "double"}[type(value)])
    element.text = str(value)
    return element


def _apply(function: str, *arguments: Element | str | float) -> Element:
    element = Element("Apply", function=function)
    element.extend(each if isinstance(each, Element) else _constant(each) for each in arguments)
    return element


def _add_segment_field(derived: Element, place: int, own: Field, segments: list[Segment]) -> None:
    """`segment_PLACE`, the position of the segment that an input's value is in."""
    name = supplied_name(own)
    if own.is_category or own.feature.special_words:
        text = _apply("uppercase", _apply("trimBlanks", _apply("replace", _field(name), r"[\s\u00a0]+", r"\ ")))
        name = f"text_{place}"
        derived.append(_typed("DerivedField", name, "string", text))
    if own.is_category:
        lookup = Element("MapValues", outputColumn="segment", dataType="integer", mapMissingTo=str(MISSING))
        lookup.set("defaultValue", str(len(segments) - 1))
        SubElement(lookup, "FieldColumnPair", field=name, column="text")
        table = SubElement(lookup, "InlineTable")
        by_text = {
            text.upper(): number for number, segment in enumerate(segments) for text in segment.spellings if text
        }
        for spelling, number in by_text.items():
            row = SubElement(table, "row")
            SubElement(row, "text").text = spelling
            SubElement(row, "segment").text = str(number)
        is_blank = _apply("equal", _apply("stringLength", _field(name)), 0)
        found = _apply("if", _apply("isMissing", _field(name)), MISSING, _apply("if", is_blank, MISSING, lookup))
        derived.append(_typed("DerivedField", f"segment_{place}", "integer", found))
        return
    if own.feature.special_words:
        is_number = _apply("isNotIn", _field(name), *sorted(NO_NUMBER - {""}))
        number_text = _apply("if", is_number, _field(name))
        for word, code in own.feature.special_words.items():
            number_text = _apply("if", _apply("equal", _field(name), word), repr(code), number_text)
        name = f"number_{place}"
        derived.append(_typed("DerivedField", name, "double", number_text))
    derived.append(_typed("DerivedField", f"segment_{place}", "integer", _ranges(name, segments)))


def _ranges(name: str, segments: list[Segment]) -> Element:
    ranges = Element("Discretize", field=name, mapMissingTo=str(MISSING), dataType="integer")
    for number, segment in enumerate(segments):
        if numbers := segment.numbers:
            closure = ("closed" if numbers.includes_low else "open") + ("Closed" if numbers.includes_high else "Open")
            ends = {"leftMargin": numbers.low, "rightMargin": numbers.high}
            margins = {side: repr(end) for side, end in ends.items() if math.isfinite(end)}
            if margins:
                SubElement(
                    SubElement(ranges, "DiscretizeBin", binValue=str(number)), "Interval", margins, closure=closure
                )
            else:
                ranges.set("defaultValue", str(number))
    return ranges


def _characteristics(decider: Decider, inputs: list[list[Segment]], scale: PointsScale) -> Element:
    characteristics = Element("Characteristics")
    used = [place for place, own in enumerate(decider.fields) if own.name in decider.model.bins]
    members = Counter(decider.rules.wordings[place].code for place in used)
    for place in used:
        code = decider.rules.wordings[place].code
        effects = [segment.effect for segment in inputs[place]]
        cited = max(effects, key=lambda effect: abs(effect.shortfalls[0]))
        baseline = cited.points + cited.shortfalls[0] * scale.factor
        characteristic = SubElement(characteristics, "Characteristic", name=decider.fields[place].name, reasonCode=code)
        characteristic.set("baselineScore", repr(baseline))
        for number, effect in enumerate(effects):
            # PMML adds up shortfalls by code, so the inputs of one reason group must share theirs.
            if members[code] > 1 and effect.shortfalls[0]:
                own_code = code
            else:
                own_code = effect.reason.code if effect.reason and effect.shortfalls[0] > 0 else NO_REASON
            attribute = SubElement(characteristic, "Attribute", partialScore=str(effect.points), reasonCode=own_code)
            SubElement(attribute, "SimplePredicate", field=f"segment_{place}", operator="equal", value=str(number))
    return characteristics


def _count(inputs: list[list[Segment]], is_counted: Callable[[Effect], object]) -> Element:
    """The number of inputs whose segment has some effect."""
    terms = []
    for place, segments in enumerate(inputs):
        if numbers := [number for number, segment in enumerate(segments) if is_counted(segment.effect)]:
            terms.append(_apply("if", _apply("isIn", _field(f"segment_{place}"), *numbers), 1, 0))
    return _apply("sum", *terms, 0) if terms else _constant(0)


def _decision(decider: Decider, inputs: list[list[Segment]], scale: PointsScale) -> Element:
    def any_input(is_counted: Callable[[Effect], object]) -> Element:
        return _apply("greaterThan", _count(inputs, is_counted), 0)

    def reaches(threshold: float) -> Element:
        return _apply("lessThan", _field("points"), float(scale.first_under(threshold)))

    cut_off = decider.rules.cut_off
    most_absent = ABSENT * sum(own.is_usual for own in decider.fields)
    has_reason = _apply("if", any_input(lambda effect: effect.reason), "decline", "refer")
    in_order: list[tuple[Element, Element | str]] = [
        (any_input(lambda effect: effect.rules), "decline"),
        (any_input(lambda effect: effect.refers), "refer"),
        (_apply("greaterThan", _count(inputs, lambda effect: effect.is_absent), most_absent), "refer"),
        (reaches(cut_off.threshold), "decline" if decider.rules.approves_nobody else has_reason),
        (reaches(cut_off.refer_threshold), "refer"),
        (any_input(lambda effect: effect.is_untested), "refer"),
    ]
    decision = _constant("approve")
    for test, result in reversed(in_order):
        decision = _apply("if", test, result, decision)
    return decision


def _knock_out_code(decider: Decider, inputs: list[list[Segment]]) -> Element:
    code = _constant(NO_REASON)
    for number, rule in reversed(list(enumerate(decider.rules.knock_outs))):
        is_met = _count(inputs, lambda effect, number=number: number in dict(effect.rules))  # type: ignore[misc]
        code = _apply("if", _apply("greaterThan", is_met, 0), rule.code, code)
    return code


def _outputs(scorer: Scorer, inputs: list[list[Segment]], scale: PointsScale) -> Element:
    output = Element("Output")
    output.append(_typed("OutputField", "points", "double", feature="predictedValue"))
    odds_of_good = _apply("exp", _apply("/", _apply("-", _field("points"), scale.offset), scale.factor))
    for name, data_type, value in (
        ("probability", "double", _apply("/", 1.0, _apply("+", 1.0, odds_of_good))),
        ("decision", "string", _decision(scorer.decider, inputs, scale)),
        ("knock_out_code", "string", _knock_out_code(scorer.decider, inputs)),
        ("model_version", "string", _constant(scorer.version)),
    ):
        output.append(_typed("OutputField", name, data_type, value, feature="transformedValue"))
    for rank in range(1, len(RANKS) + 2):  # One more, since NO_REASON may take a place.
        output.append(_typed("OutputField", f"reason_code_{rank}", "string", feature="reasonCode", rank=str(rank)))
    return output
