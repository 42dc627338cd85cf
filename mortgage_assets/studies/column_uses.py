"""What each of a study's columns was used for, as a table and as the run's summary."""

from collections import defaultdict
from collections.abc import Sequence

from mortgage_assets.settings.columns import UNRECOGNIZED
from mortgage_assets.studies.dataset import ColumnUse, Study
from mortgage_assets.studies.draft import Draft
from mortgage_assets.studies.features import FIRST_WORD_CODE, Feature
from mortgage_assets.studies.roles import ROLES

ASSUMED = "assumed known at application"
MAX_LISTED = 15
ONE_OF_EACH = ("credit_score", "ltv", "cltv", "dti", "property_value")
"""Factors that an application has once, and that servicers update."""


def column_uses(study: Study, draft: Draft) -> list[ColumnUse]:
    """Every column of an own table; or, for an agency, its features, those on request and its attributes."""
    features = {feature.name: feature for feature in study.features}
    roles = draft.column_roles or {
        **{feature.name: feature.role for feature in study.features + study.optional_features},
        **{attribute.name: attribute.role for attribute in study.attributes if not attribute.parts},
    }
    audited = {attribute.name for attribute in study.attributes}
    uses = []
    for name in dict.fromkeys([*roles, *study.excluded]):
        role = roles.get(name) or UNRECOGNIZED
        if name in features:
            is_confirmed = name in draft.confirmed
            reason = why_a_feature(features[name], is_confirmed, name in study.protected_features)
            uses.append(ColumnUse(name, role, True, reason, is_assumed=reason.startswith(ASSUMED)))
        else:
            reason = study.excluded.get(name, ROLES["race"].why)
            uses.append(ColumnUse(name, role, False, f"{reason}, and is audited" if name in audited else reason))
    return uses


def why_a_feature(feature: Feature, is_confirmed: bool, is_protected: bool) -> str:
    """What is known of a feature, with its codes."""
    if is_protected:
        why = "a protected attribute that the settings make a feature; it is audited all the same"
    elif is_confirmed:
        why = "known at application, by the settings"
    elif feature.is_standard_factor:
        why = f"an underwriting factor: {ROLES[feature.role].label}"
    elif feature.role and ROLES[feature.role].use == "on_request":
        why = f"added by the settings, although {ROLES[feature.role].why}"
    else:
        why = ASSUMED
    codes = [f"{code:.15g}" for code in feature.special if code > FIRST_WORD_CODE]
    codes += [word.capitalize() for word in feature.special_words]
    return f"{why}; special values: {', '.join(codes)}" if codes else why


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
    return ", ".join(names[:MAX_LISTED]) + more


def _doubled_factors(study: Study) -> list[str]:
    """A second score or LTV is often a later one, under a name that does not say so."""
    lines = []
    for role in ONE_OF_EACH:
        names = [use.name for use in study.columns if use.is_feature and use.role == role]
        if len(names) > 1:
            lines.append(
                f"Several features are taken for the {ROLES[role].label}: {listed(names)}. "
                "Leave out with --exclude any that was updated after the application."
            )
    return lines


def summary(study: Study) -> list[str]:
    """Sentences for the terminal on an own table's columns."""
    known = [use.name for use in study.columns if use.is_feature and not use.is_assumed]
    assumed = [use.name for use in study.columns if use.is_assumed]
    lines = []
    if known and study.kind == "model":
        lines.append(f"Features: {listed(known)}.")
    if assumed and study.kind == "model":
        lines.append(f"Features that are not recognized, and are {ASSUMED}: {listed(assumed)}.")
    if study.kind == "model":
        lines += _doubled_factors(study)
    by_reason = defaultdict(list)
    for use in study.columns:
        if not use.is_feature and use.role not in ("outcome", "period", "own_score", "loan_id", "weight"):
            by_reason[use.reason].append(use.name)
    if study.kind != "model":
        audited = [attribute.name for attribute in study.attributes if not attribute.parts]
        return [f"Protected attributes: {listed(audited)}."] if audited else []
    for reason, names in by_reason.items():
        lines.append(f"Excluded {listed(names)}: {reason if len(names) == 1 else reason.replace('it ', 'each ', 1)}.")
    return lines
