"""The model card, in the report and as Markdown."""

import json
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from mortgage_assets.analyses.conclusions import first_screen
from mortgage_assets.analyses.monitoring import PLAN_STEP
from mortgage_assets.analyses.monitoring.plan import PLAN_FILE, read_plan
from mortgage_assets.analyses.monitoring.wording import HOW_STATUS_IS_SET, thresholds_in_words
from mortgage_assets.analyses.performance.section import metric_grid
from mortgage_assets.analyses.study_report.data import column_uses
from mortgage_assets.analyses.versions.results import Candidate
from mortgage_assets.models.profile import Profile
from mortgage_assets.report.elements import Block, Grid, Heading, capital, facts
from mortgage_assets.report.marks import markdown_table, markdown_text
from mortgage_assets.report.results import Results
from mortgage_assets.studies.features import Feature

CATEGORIES_SHOWN = 12
DIRECTIONS = {0: "free", 1: "risk rises", -1: "risk falls"}


def model_card(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    yield _summary(results)
    yield from _features(results)
    yield replace(metric_grid(results), is_folded=True)
    yield Heading("Limits")
    yield "It holds for applicants like the training rows, in times like theirs."
    if not results.study.is_decision:
        yield "It has seen only loans that were funded."
    findings = pd.DataFrame(map(vars, first_screen.listed(results)), columns=["severity", "message"])
    yield Grid(
        "Open findings", findings, {"severity": ("Severity", "{}"), "message": ("Finding", "{}")}, is_folded=True
    )
    yield from _thresholds(results)
    yield _provenance(results)


def _summary(results: Results) -> Grid:
    purpose = "To rank applications by probability of default (PD), and to give adverse action reasons for a decline."
    if results.study.is_decision:
        purpose = (
            "To imitate lenders' decisions so that they can be examined. It does not measure credit risk, and is not "
            "for lending."
        )
    items = {
        "Model": capital(results.champion_name),
        "Purpose": purpose,
        "Data and label": f"{first_screen.question(results)} {results.split_in_words}",
    }
    if results.study.weighting:
        items["Weights"] = capital(results.study.weighting)
    page = first_screen.first_screen(results)
    items |= {card.question: f"{card.answer}. {card.detail}" for card in page.answers}
    return facts("Summary", items | {"Recommendation": f"{capital(page.verdict)}. {page.why}"})


def _training_range(feature: Feature, known: Profile) -> str:
    if known.categories is None:
        return f"{feature.say(known.low)} to {feature.say(known.high)}"
    shown = ", ".join(map(feature.say, known.categories[:CATEGORIES_SHOWN]))
    more = len(known.categories) - CATEGORIES_SHOWN
    return f"{shown} and {more:,} more" if more > 0 else shown


def _features(results: Results) -> Iterator[Block]:
    model, study = results.model, results.study
    assumed = {column.name for column in study.columns if column.is_assumed}
    rows = []
    for feature, known in zip(model.features, model.profiles, strict=True):
        if feature.name not in model.used_features:
            continue
        timing = "assumed known at application" if feature.name in assumed else "known at application"
        if feature.name in study.protected_features:
            timing += "; a protected attribute, used by override and still audited"
        rows.append(
            {
                "feature": feature.name,
                "direction": DIRECTIONS[feature.direction],
                "range": _training_range(feature, known),
                "unknown": known.counts[known.bins.missing] / sum(known.counts),
                "timing": timing,
            }
        )
    columns = {
        "feature": ("Feature", "{}"),
        "direction": ("Direction", "{}"),
        "range": ("Training range", "{}"),
        "unknown": ("Unknown", "{:.1%}"),
        "timing": ("Status", "{}"),
    }
    yield Grid("The model's features and their training ranges", pd.DataFrame(rows), columns)
    if unused := [feature.name for feature in model.features if feature.name not in model.used_features]:
        yield f"Offered to the model and not used by it: {', '.join(unused)}."
    yield column_uses(results)


def _thresholds(results: Results) -> Iterator[Block]:
    if not results.facts(PLAN_STEP):
        return
    plan = read_plan(results.inputs.study_file(results.name, PLAN_FILE))
    yield facts("Monitoring thresholds", thresholds_in_words(plan))
    yield HOW_STATUS_IS_SET


def _provenance(results: Results) -> Grid:
    provenance = results.model.provenance
    changed = results.settings.model_dump(exclude_defaults=True, exclude={"file"})
    candidate = results.inputs.result("model_version", results.name, Candidate)
    sample_rows = results.home_settings.sample_rows
    items = {"Model version": candidate.version} if candidate else {}
    items |= {f"Input {name}": content for name, content in provenance["inputs"].items()}
    items |= {
        "Seed and sample": f"Seed {provenance['seed']}, and up to {sample_rows:,} rows a period of agency data",
        "Settings beyond the defaults": json.dumps(changed, ensure_ascii=False) if changed else "None",
        "Calibration": capital(results.model.calibration.method),
        "Libraries": ", ".join(f"{name} {version}" for name, version in provenance["versions"].items()),
    }
    return facts("To reproduce it", items)


def as_markdown(results: Results, blocks: list[Block]) -> str:
    parts = [f"# Model card: {markdown_text(results.name)}"]
    if results.study.is_simulated:
        parts.append("**SIMULATED DATA. It proves nothing about real loans.**")
    for block in blocks or [f"No model was fitted: {results.study.unfit}."]:
        if isinstance(block, Grid):
            parts += [f"## {block.title}", markdown_table(block.rows())]
        elif isinstance(block, Heading):
            parts.append(f"## {block.text}")
        else:
            parts.append(markdown_text(block))
    return "\n\n".join(parts) + "\n"
