"""The model card, in the report and as Markdown."""

import json
from collections.abc import Iterator

import pandas as pd

from mortgage_assets.report import overview
from mortgage_assets.report.blocks import Block, Grid, Heading, facts
from mortgage_assets.report.marks import markdown_table, markdown_text
from mortgage_assets.report.modelling import metric_grid
from mortgage_assets.report.results import Results


def model_card(r: Results) -> Iterator[Block]:
    if not r.champion:
        return
    study, limits, answers = r.study, r.settings.validation, overview.answers(r)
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
        {"Purpose": purpose, "Data and label": overview.question(r)}
        | {answer["question"]: f"{answer['answer']}. {answer['detail']}" for answer in answers}
        | {"Recommendation": ". ".join(overview.recommendation(r))},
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
        for feature, known in zip(r.model.features, r.model.profiles, strict=True)
    ]
    columns = {
        "feature": ("Feature", "{}"),
        "direction": ("Direction", "{}"),
        "range": ("Training range", "{}"),
        "unknown": ("Unknown", "{:.1%}"),
    }
    yield Grid("Features and their training ranges", pd.DataFrame(ranges), columns)
    yield overview.exclusions(r, is_folded=True)
    performance = metric_grid(r)
    performance.is_folded = True
    yield performance
    yield Heading("Limits")
    yield "It holds for applicants like the training rows, in times like theirs." + (
        " It has seen only loans that were funded." if not study.is_decision else ""
    )
    yield Grid(
        "Open findings",
        pd.DataFrame(overview.findings(r), columns=["severity", "message"]),
        {"severity": ("Severity", "{}"), "message": ("Finding", "{}")},
        is_folded=True,
    )
    area = r.one("metrics", model=r.champion, split="test", metric="auc").value
    yield facts(
        "Monitoring thresholds",
        {
            "Population stability index": f"watch from {limits.psi_watch}, act from {limits.psi_act}",
            "AUC": f"act under {area - 0.03:.3f}, which is 0.03 below the test AUC; the minimum is {limits.min_auc}",
            "Observed over expected": f"act outside {1 - limits.level_tolerance:g} to {1 + limits.level_tolerance:g}",
            "Fairness": (
                f"act on an approval ratio under {r.settings.fairness.min_air} or a denial ratio over "
                f"{r.settings.fairness.max_denial_ratio}"
            ),
        },
    )
    provenance = r.model.provenance
    changed = r.settings.model_dump(exclude_defaults=True, exclude={"file"})
    yield facts(
        "To reproduce it",
        {f"Input {name}": content for name, content in list(provenance["inputs"].items())}
        | {
            "Seed and sample": (
                f"seed {provenance['seed']}, up to {r.home.settings.sample_rows:,} rows a period of agency data"
            )
        }
        | {
            "Settings beyond the defaults": json.dumps(changed, ensure_ascii=False) if changed else "none",
            "Calibration": r.model.calibration.method,
        }
        | {"Versions": ", ".join(f"{name} {version}" for name, version in provenance["versions"].items())}
        | {"Model version": r.home.require(r.champion, r.name).version},
    )


def as_markdown(r: Results, blocks: list[Block]) -> str:
    parts = [
        f"# Model card: {markdown_text(r.name)}",
        ("**SIMULATED DATA. It proves nothing about real loans.**" if r.study.is_simulated else ""),
    ]
    for block in blocks or [f"No model was fitted: {r.study.unfit}."]:
        if isinstance(block, Grid):
            parts += [f"## {block.title}", markdown_table(block.rows())]
        else:
            parts.append(f"## {block.text}" if isinstance(block, Heading) else markdown_text(block))
    return "\n\n".join(filter(None, parts)) + "\n"
