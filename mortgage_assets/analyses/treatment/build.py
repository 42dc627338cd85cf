"""The step: get a study's lending records, examine them, and publish tables, findings and the workbook."""

import numpy as np

from mortgage_assets.analyses.disparities.wording import say_group
from mortgage_assets.analyses.treatment import findings, measures, rows, tables, wording
from mortgage_assets.analyses.treatment.examination import examine
from mortgage_assets.analyses.treatment.judgment import ONE_SIDED_Z, Examination, clear_limit
from mortgage_assets.analyses.treatment.measures import ALPHA, Comparison, Gap
from mortgage_assets.analyses.treatment.result import Examined, Outcome
from mortgage_assets.analyses.treatment.workbook import write_workbook
from mortgage_assets.errors import Skip
from mortgage_assets.report.elements import capital, counted
from mortgage_assets.settings.treatment import TreatmentSettings
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.sources.lending import LendingRecords, Market
from mortgage_assets.stats.ranking import Z
from mortgage_assets.studies.dataset import load_study
from mortgage_assets.warehouse.stage import Stage

WORKBOOK = "file-review.xlsx"
"""It lies beside the study's own files, since `reports` is served to browsers and gets shared."""
_Z_FOR_POWER = 0.84
"""The normal quantile of 80%."""
_CONCERNS = {
    measures.UNDERWRITING: findings.UNDERWRITING_GAP,
    measures.OVERRIDES: findings.OVERRIDE_GAP,
    measures.PRICING: findings.PRICING_GAP,
    measures.STEERING: findings.STEERING_GAP,
    measures.FALLOUT: findings.FALLOUT_GAP,
    measures.REDLINING: findings.PEER_SHORTFALL,
    measures.WHERE: findings.UNIT_GAP,
}


def build(stage: Stage) -> None:
    study = load_study(stage.inputs, stage.key)
    lending_records = SOURCES[stage.study.source].offer("lending_records")
    is_examination = study.kind == "examination"
    if not lending_records:
        raise Skip("the data has no protected attribute")
    with lending_records(stage, study) as records:
        if not (records.attributes or records.proxy_groups or is_examination):
            raise Skip("the data has no protected attribute")
        settings = stage.study.treatment
        found = examine(records, settings, stage.study.fairness.main_group_share)
        _write_tables(stage, found, records)
        workbook = f"studies/{stage.key}/{WORKBOOK}" if is_examination else ""
        outcomes = _record_analyses(stage, found, records, workbook)
        applies = records.is_decision or measures.PRICING not in found.lacking
        if applies:
            _record_conclusion(stage, found, records, settings)
        if workbook:
            write_workbook(stage.study_file(WORKBOOK), found, records, settings.legend, study.is_simulated)
    notes = list(records.notes)
    if isinstance(records.market, Market):
        notes += [f"Peers come from the {records.market.scope}.", *records.market.lacking]
    stage.keep(
        Examined(
            applies,
            records.subject,
            outcomes,
            found.held_equal,
            found.decided,
            found.proxied,
            found.tests,
            records.is_public,
            notes,
            workbook,
        )
    )
    if is_examination:
        for one in outcomes:
            stage.summary.append(f"{capital(one.analysis)}: {one.status}. {one.gist}")
            others = wording.distinct(found.concerns(one.analysis))[1:] if one.status == "concern" else []
            if others:
                stage.summary.append(f"  Also, in the report: {wording.say_topics(others)}.")
        stage.summary.append(f"Loan-level lists, which are confidential: {workbook} in the home")


def _write_tables(stage: Stage, found: Examination, records: LendingRecords) -> None:
    stage.write(tables.ADJUSTED_GAPS, list(rows.adjusted_gaps(found)))
    stage.write(tables.GAP_FACTORS, list(rows.gap_factors(found)))
    stage.write(tables.REDLINING, list(rows.redlining(found)))
    stage.write(tables.UNIT_GAPS, list(rows.unit_gaps(found)))
    pairs = rows.listed_pairs(found)
    stage.write(tables.MATCHED_PAIRS, rows.matched_pairs(pairs, records) if pairs else [])


def _record_analyses(stage: Stage, found: Examination, records: LendingRecords, workbook: str) -> list[Outcome]:
    outcomes = []
    files = f"see {workbook}" if workbook else "`mortgage audit` lists them"
    for analysis, kind in _CONCERNS.items():
        concerns = found.concerns(analysis)
        if analysis in found.lacking:
            stage.leave_unevaluated(kind, found.lacking[analysis])
            outcomes.append(Outcome(analysis, "not run", found.lacking[analysis]))
        elif sentence := _remark_instead(stage, analysis, concerns, found, records):
            stage.leave_unevaluated(kind, sentence)
            outcomes.append(Outcome(analysis, "listed", sentence))
        elif concerns:
            sentence = wording.say_concerns(concerns, found, records)
            is_proxied = all(isinstance(concern, Gap) and concern.is_proxied for concern in concerns)
            stage.find(
                kind, evidence=sentence, files="a proxy singles out none, so draw a sample" if is_proxied else files
            )
            outcomes.append(Outcome(analysis, "concern", sentence, wording.say(concerns[0], found, records)))
        else:
            stage.rule_out(kind, wording.say_no_concern(analysis, found, records))
            nearest = wording.say_nearest(analysis, found, records)
            if any(gap.measure.analysis == analysis for gap in found.unsettled):
                gist = "No gap is material and significant, but the rows are too few to exclude one."
                gist += wording.say_uncompared(analysis, found, records)
                outcomes.append(Outcome(analysis, "evidence missing", gist + nearest, gist))
            else:
                gist = wording.say_no_concern(analysis, found, records)
                outcomes.append(Outcome(analysis, "no concern found", gist + nearest, gist))
    return [*outcomes, _file_review(found)]


def _remark_instead(
    stage: Stage, analysis: str, concerns: list[Comparison], found: Examination, records: LendingRecords
) -> str:
    """Record a result that is not about the subject's own conduct, and return it in words. Otherwise return nothing."""
    if analysis == measures.UNDERWRITING and not records.is_decision:
        if not concerns:
            return (
                "No group's loans are shown to perform differently after controls. The intervals say what could remain."
            )
        sentence = wording.say_concerns(concerns, found, records)
        stage.find(findings.PERFORMANCE_GAP, evidence=sentence)
        return sentence
    if analysis == measures.REDLINING and records.is_whole_market:
        sizes = {
            "screened": len({gap.lender for gap in found.peer_gaps}),
            "flagged": len({gap.lender for gap in found.peer_gaps if gap.is_concern}),
        }
        if concerns:
            stage.find(findings.LENDERS_TRAIL_PEERS, **sizes)
        return findings.LENDERS_TRAIL_PEERS.wording.format(**sizes)
    return ""


def _file_review(found: Examination) -> Outcome:
    if measures.FILE_REVIEW in found.lacking:
        return Outcome(measures.FILE_REVIEW, "not run", found.lacking[measures.FILE_REVIEW])
    review = found.review
    pairs = rows.listed_pairs(found)
    paired = (
        f"Of {counted(review.denials, 'denial')} outside the control groups, {len(pairs):,} can be "
        f"paired with one of {counted(len({pair.approved for pair in pairs}), 'approval')} that are no stronger. "
    )
    sentence = (paired if pairs else "") + (
        f"By the adjusted model, {counted(len(review.marginal_denials), 'denial')} and "
        f"{counted(len(review.marginal_approvals), 'approval')} are listed as marginal."
    )
    return Outcome(measures.FILE_REVIEW, "listed", sentence)


def _record_conclusion(stage: Stage, found: Examination, records: LendingRecords, settings: TreatmentSettings) -> None:
    if found.result == "clear":
        measure = found.main_gaps[0].measure
        limit = wording.say_amount(measure, clear_limit(measure, settings))
        evidence = (
            f"No gap is material and significant, and each main group's one-sided 95% bound on the adjusted "
            f"{measure.name} is under {limit}. The bounds are {wording.say_bounds(found.main_gaps)}."
        )
        stage.find(findings.CLEAR, evidence=evidence)
    elif found.unsettled or not found.main_gaps:
        _record_unsettled(stage, found, settings)
    if records.is_decision:
        in_concern = {(g.attribute, g.group) for g in found.gaps if g.measure == measures.DENIAL and g.is_concern}
        for gap in found.main_gaps:
            if (gap.attribute, gap.group) not in in_concern and _is_explained(gap, settings):
                stage.find(findings.RAW_GAP_EXPLAINED, evidence=wording.say_explained(gap))
    if stage.study.kind == "examination" and found.lacking:
        stage.find(findings.NOT_RUN, analyses=wording.listed(list(found.lacking)))


def _is_explained(gap: Gap, settings: TreatmentSettings) -> bool:
    """Whether the raw gap is material and significant, and the adjusted one is not material."""
    if not gap.is_estimated or gap.is_proxied:
        return False
    raw, error = rows.raw_log_odds(gap)
    material = gap.measure.material_gap(settings)
    return raw >= material and raw > Z * error and gap.estimate < material


def _record_unsettled(stage: Stage, found: Examination, settings: TreatmentSettings) -> None:
    if not found.main_gaps:
        evidence = "No group but the control group holds enough of the rows to be compared."
        remedy = "Supply more years, or columns for race, sex and age, or a surname and ZIP code to estimate race."
        stage.find(findings.UNSETTLED, evidence=evidence, remedy=remedy)
        return
    in_concern = {(gap.measure, gap.attribute, gap.group) for gap in found.gaps if gap.is_concern}
    unsettled = [gap for gap in found.unsettled if (gap.measure, gap.attribute, gap.group) not in in_concern]
    if not unsettled:
        return
    measure = unsettled[0].measure
    limit = clear_limit(measure, settings)
    groups = wording.listed([say_group(gap.attribute, gap.group) for gap in unsettled])
    evidence = (
        f"The evidence neither shows a gap nor excludes an adjusted {measure.name} of "
        f"{wording.say_amount(measure, limit)} for {groups}."
    )
    remedy = "Add more years of applications."
    if estimated := [gap for gap in unsettled if gap.is_estimated]:
        evidence += f" The one-sided 95% bound is {wording.say_bounds(estimated)}."
        # If there is no gap, this many times the rows give a bound under the limit four times in five.
        multiple = max(((ONE_SIDED_Z + _Z_FOR_POWER) * gap.error / limit) ** 2 for gap in estimated)
        if multiple > 1.5:
            remedy = f"About {np.ceil(multiple):,.0f} times as many applications would probably settle it."
        if any(gap.p_value < ALPHA for gap in estimated):
            remedy += " Meanwhile, review the matched pairs: the gap is significant before the correction."
    stage.find(findings.UNSETTLED, evidence=evidence, remedy=remedy)
