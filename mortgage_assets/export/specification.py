"""What a version takes as input and how it decides, as data and in words."""

from dataclasses import asdict
from typing import Any

from mortgage_assets.report.marks import markdown_table, markdown_text
from mortgage_assets.scoring.fields import Field
from mortgage_assets.scoring.scorer import Scorer
from mortgage_assets.sources.reading.columns import NO_NUMBER

_UNITS = {"usd": "dollars", "pct": "percent, such as 80", "share": "a fraction, such as 0.8", "months": "months"}


def supplied_name(own: Field) -> str:
    """An input's name in the formats that cannot compute it from other columns."""
    return f"computed_{own.name}" if own.sources else own.name


def _input(scorer: Scorer, own: Field) -> dict[str, Any]:
    feature = own.feature
    return {
        "name": own.name,
        "supplied_as": supplied_name(own),
        "label": feature.label,
        "type": feature.kind,
        "unit": _UNITS.get(feature.unit),
        "formula": " ".join(feature.sql.split()) or None,
        "moves_the_score": own.name in scorer.model.used_features,
        "is_referred_if_missing": own.is_required,
        "training_range": None if own.low is None else [own.low, own.high],
        "least": own.least,
        "most": own.most,
        "least_positive": own.tiny,
        "placeholders": own.placeholders,
        "is_referred_if_unseen": own.refers_unseen,
        "unknown_codes": feature.unknown_codes,
        "special_values": feature.special,
        "special_words": feature.special_words,
        "categories": own.categories,
        "words_for_codes": feature.names,
    }


def specification(scorer: Scorer) -> dict[str, Any]:
    """The content of `inputs.json`."""
    rules = scorer.decider.rules
    knock_outs = []
    for rule in rules.knock_outs:
        own = rules.fields[scorer.decider.names.index(rule.column)]
        knock_outs.append(asdict(rule) | {"values": [own.value(cell) for cell in rule.values]})
    return {
        "study": scorer.record.study,
        "model_version": scorer.version,
        "is_simulated": scorer.record.is_simulated,
        "id_column": scorer.rules.id_column,
        "columns": list(scorer.reader.needed),
        "blanks": sorted(NO_NUMBER),
        "inputs": [_input(scorer, own) for own in rules.fields],
        "policy": {
            "decline_from_pd": rules.cut_off.threshold,
            "refer_from_pd": rules.cut_off.refer_threshold if rules.cut_off.refer_threshold < 1 else None,
            "knock_outs": knock_outs,
            "highest_pd_by_grade": dict(zip(scorer.rules.scale.grades, scorer.rules.scale.highest_pds, strict=True)),
        },
    }


def _input_in_words(described: dict[str, Any]) -> dict[str, str]:
    def numbers(values: list[float]) -> str:
        return ", ".join(f"{value:.10g}" for value in values)

    limits = (("least", "under"), ("most", "over"), ("least_positive", "positive and under"))
    referred = [f"{words} {numbers([described[key]])}" for key, words in limits if described[key] is not None]
    if described["placeholders"]:
        referred.append(f"exactly {' or '.join(numbers([value]) for value in described['placeholders'])}")
    if described["is_referred_if_unseen"]:
        referred.append("not listed")
    if described["is_referred_if_missing"]:
        referred.append("missing")
    codes = [value for value in described["special_values"] if value not in described["special_words"].values()]
    return {
        "Input": described["name"] + (f" = {described['formula']}" if described["formula"] else ""),
        "Meaning": described["label"],
        "Values": ", ".join(described["categories"]) or described["unit"] or described["type"],
        "Means unknown": numbers(described["unknown_codes"]),
        "Special values": ", ".join(filter(None, [numbers(codes), *described["special_words"]])),
        "Referred if": "; ".join(referred),
    }


def readme(scorer: Scorer, standing: str, files: dict[str, str]) -> str:
    """The folder's own manual. `files` says what each file is."""
    described = specification(scorer)
    policy = described["policy"]
    rules = [f"A PD of {min(policy['decline_from_pd'], 1):.6g} or more is declined."]
    if policy["refer_from_pd"] is not None:
        rules.append(f"Otherwise a PD of {policy['refer_from_pd']:.6g} or more is referred.")
    for rule in policy["knock_outs"]:
        values = ", ".join(map(str, rule["values"]))
        rules.append(f"Whatever the score, {rule['column']} {rule['test']} {values} is declined ({rule['code']}).")
    rules.append(
        "Unless a knock-out rule declines it, an application is referred if it has a value under 'Referred if', lacks "
        "most of its inputs, or fails the cut-off with no true reason to give."
    )
    parts = [
        f"# {markdown_text(scorer.record.study)}, version {scorer.version}",
        "**The model was fitted on SIMULATED data. It proves nothing about real loans.**"
        if scorer.record.is_simulated
        else "",
        f"It scores with {scorer.model.title}. {markdown_text(standing)}",
        markdown_table([{"File": name, "What it is": what} for name, what in files.items()]),
        "An implementation is right when its outputs are the `expected_` columns of `test_rows.csv`: the PD to within "
        "0.000001, and the rest exactly. From Python, with no home and no write access:",
        '    from mortgage_assets import load_model\n    load_model("path/to/this/folder").score(application)',
        "## Inputs",
        "Categories match in any letter case and spacing. One that is not listed is scored as unseen. Give numbers "
        "plainly and in double precision, without signs of currency, percent or thousands.",
        markdown_table([_input_in_words(own) for own in described["inputs"]]),
        "## Policy",
        "\n".join(f"- {markdown_text(rule)}" for rule in rules),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
