"""The one list of steps, gathered from the sources, credit models and analyses, in the order of building."""

from dataclasses import replace
from graphlib import TopologicalSorter

from mortgage_assets import models, studies
from mortgage_assets.analyses.interface import ANALYSES
from mortgage_assets.models.interface import CREDIT_MODELS
from mortgage_assets.registry import derived
from mortgage_assets.sources.interface import SOURCES
from mortgage_assets.warehouse.finding import FINDINGS, Finding
from mortgage_assets.warehouse.schema import Table
from mortgage_assets.warehouse.step import EVERY_STEP, Family, Step


def declared_steps() -> list[Step]:
    """Every step as it is written, with neutral names unresolved."""
    return [
        *(step for source in SOURCES.values() for step in source.steps),
        *studies.steps(),
        *(step for model in CREDIT_MODELS.values() for step in model.steps),
        *models.STEPS,
        *(step for analysis in ANALYSES.values() for step in analysis.steps),
    ]


def _resolved(step: Step, declared: list[Step]) -> Step:
    """The step with the names of other steps in place of the neutral names that they provide."""

    def names(asked: tuple[str, ...], is_same_family: bool) -> tuple[str, ...]:
        return tuple(
            other.name
            for other in declared
            if other is not step
            and (other.family == step.family) == is_same_family
            and (other.name in asked or any(name in asked for name in other.provides))
        )

    return replace(
        step,
        needs=names(step.needs, True),
        uses=names(step.uses, True),
        after=names(step.after, True),
        reads=names(step.reads, False),
        reads_all=names(step.reads_all, False),
    )


def _followers(name: str, steps: dict[str, Step]) -> set[str]:
    """A step and all that must run after it."""
    found = {name}
    for step in steps.values():
        if name in step.earlier:
            found |= _followers(step.name, steps)
    return found


@derived
def all_steps() -> dict[str, Step]:
    declared = declared_steps()
    steps = {step.name: _resolved(step, declared) for step in declared}
    for name in [step.name for step in declared if EVERY_STEP in step.uses]:
        step, later = steps[name], _followers(name, steps)
        others = [s.name for s in declared if s.family == step.family and not s.on_request and s.name not in later]
        uses = dict.fromkeys(other for other in [*others, *step.uses] if other not in step.needs)
        steps[name] = replace(step, uses=tuple(uses))
    order = TopologicalSorter({name: (*step.earlier, *step.reads, *step.reads_all) for name, step in steps.items()})
    return {name: steps[name] for name in order.static_order()}


def steps_of(family: Family) -> list[Step]:
    return [step for step in all_steps().values() if step.family == family]


@derived
def waves() -> list[list[Family]]:
    """The families in groups. Each group reads only from those before it, and those fed by files come first."""
    steps = all_steps()
    reads: dict[Family, set[Family]] = {step.family: set() for step in steps.values()}
    for step in steps.values():
        reads[step.family] |= {steps[name].family for name in (*step.reads, *step.reads_all)}
        reads[step.family] |= {family for family in reads if family.name in step.family.after}
    order = TopologicalSorter(reads)
    order.prepare()
    groups = []
    while order.is_active():
        ready = order.get_ready()
        order.done(*ready)
        groups.append(list(ready))
    return groups


def all_families() -> list[Family]:
    return [family for wave in waves() for family in wave]


@derived
def all_tables() -> dict[str, Table]:
    tables = [table for step in all_steps().values() for table in step.tables]
    tables += [view for source in SOURCES.values() for view in source.views]
    tables += [view for analysis in ANALYSES.values() for view in analysis.views]
    return {table.name: table for table in [*tables, FINDINGS]}


@derived
def all_findings() -> dict[str, Finding]:
    return {finding.code: finding for step in all_steps().values() for finding in step.findings}
