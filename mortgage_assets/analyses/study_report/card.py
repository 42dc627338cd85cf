"""The model card, in the report and as Markdown."""

import json
from collections.abc import Iterator

import pandas as pd

from mortgage_assets.analyses.conclusions import first_screen as overview
from mortgage_assets.analyses.performance.section import metric_grid
from mortgage_assets.analyses.performance.tables import METRICS
from mortgage_assets.analyses.study_report.data import exclusions
from mortgage_assets.report.elements import Block, Grid, Heading, facts
from mortgage_assets.report.marks import markdown_table, markdown_text
from mortgage_assets.report.results import Results


def model_card(results: Results) -> Iterator[Block]:
    if not results.champion:
        return
    study, limits, answers = results.study, results.settings.validation, overview.answers(results)
    purpose = (
        (
            "To imitate lenders' decisions so that they can be examined. It does not measure credit risk, and is not "
            "for lending."
        )
        if study.is_decision
        else "To rank applications by credit risk from what is known at application, and to give reasons for a decline."
    )
    yield facts(
        "Summary",
        {"Purpose": purpose, "Data and label": overview.question(results)}
        | {answer["question"]: f"{answer['answer']}. {answer['detail']}" for answer in answers}
        | {"Recommendation": ". ".join(overview.recommendation(results))},
    )
    ranges = [
        {
            "feature": feature.name,
            "direction": ["free", "risk rises", "risk falls"][feature.direction],
            "range": ", ".join(map(feature.say, known.categories[:12])) + (" …" if len(known.categories) > 12 else "")
            if known.categories is not None
            else f"{feature.say(known.low)} to {feature.say(known.high)}",
            "unknown": known.counts[known.bins.missing] / sum(known.counts),
        }
        for feature, known in zip(results.model.features, results.model.profiles, strict=True)
    ]
    columns = {
        "feature": ("Feature", "{}"),
        "direction": ("Direction", "{}"),
        "range": ("Training range", "{}"),
        "unknown": ("Unknown", "{:.1%}"),
    }
    yield Grid("Features and their training ranges", pd.DataFrame(ranges), columns)
    yield exclusions(results, is_folded=True)
    performance = metric_grid(results)
    performance.is_folded = True
    yield performance
    yield Heading("Limits")
    yield "It holds for applicants like the training rows, in times like theirs." + (
        " It has seen only loans that were funded." if not study.is_decision else ""
    )
    yield Grid(
        "Open findings",
        pd.DataFrame(overview.findings(results), columns=["severity", "message"]),
        {"severity": ("Severity", "{}"), "message": ("Finding", "{}")},
        is_folded=True,
    )
    area = results.one(METRICS, model=results.champion, split="test", metric="auc").value
    yield facts(
        "Monitoring thresholds",
        {
            "Population stability index": f"watch from {limits.psi_watch}, act from {limits.psi_act}",
            "AUC": f"act under {area - 0.03:.3f}, which is 0.03 below the test AUC; the minimum is {limits.min_auc}",
            "Observed over expected": f"act outside {1 - limits.level_tolerance:g} to {1 + limits.level_tolerance:g}",
            "Fairness": (
                f"act on an approval ratio under {results.settings.fairness.min_air} or a denial ratio over "
                f"{results.settings.fairness.max_denial_ratio}"
            ),
        },
    )
    provenance = results.model.provenance
    changed = results.settings.model_dump(exclude_defaults=True, exclude={"file"})
    yield facts(
        "To reproduce it",
        {f"Input {name}": content for name, content in list(provenance["inputs"].items())}
        | {
            "Seed and sample": (
                f"seed {provenance['seed']}, up to {results.home_settings.sample_rows:,} rows a period of agency data"
            )
        }
        | {
            "Settings beyond the defaults": json.dumps(changed, ensure_ascii=False) if changed else "none",
            "Calibration": results.model.calibration.method,
        }
        | {"Versions": ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())}
        | {"Model version": results.inputs.require(results.champion, results.name).version},
    )


def as_markdown(results: Results, blocks: list[Block]) -> str:
    parts = [
        f"# Model card: {markdown_text(results.name)}",
        ("**SIMULATED DATA. It proves nothing about real loans.**" if results.study.is_simulated else ""),
    ]
    for block in blocks or [f"No model was fitted: {results.study.unfit}."]:
        if isinstance(block, Grid):
            parts += [f"## {block.title}", markdown_table(block.rows())]
        else:
            parts.append(f"## {block.text}" if isinstance(block, Heading) else markdown_text(block))
    return "\n\n".join(filter(None, parts)) + "\n"
