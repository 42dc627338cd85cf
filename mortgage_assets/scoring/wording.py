"""The sentences of a model's reasons, from the user's wording, else the column's role, else a plain default."""

import re

import numpy as np

from mortgage_assets.errors import UsageError, nearest
from mortgage_assets.models.profile import Profile
from mortgage_assets.scoring.reasons import Wording
from mortgage_assets.studies.features import Feature

ENDINGS = ("", "_unknown", "_high", "_low")
SAFE_MARGIN = 0.01
"""A bin counts among the safest if its mean Shapley value is within this many log-odds of the lowest."""


def plain_label(feature: Feature) -> str:
    """A column's name, such as months_since_inquiry, as words."""
    return re.sub(r"[_\s]+", " ", feature.label).strip()


def opening(feature: Feature) -> str:
    """The label at the start of a sentence."""
    label = plain_label(feature)
    return label[:1].upper() + label[1:]


def refuse_unknown_wording(features: list[Feature], given: dict[str, str]) -> None:
    known = [f"{feature.name}{ending}" for feature in features for ending in ENDINGS]
    for name, sentence in given.items():
        if name not in known:
            raise UsageError(f"reasons.wording names '{name}', which is no feature. {nearest(name, known)}")
        if not sentence.strip():
            raise UsageError(f"reasons.wording.{name} is empty. A decline needs a reason in words.")


def safest_range(known: Profile, cells: np.ndarray, contributions: np.ndarray) -> tuple[float | None, float | None]:
    """The run of a number's frozen bins around the one that lowers the risk most.

    Args:
        known: The feature's profile, whose edges cut the bins.
        cells: Its quantities on some training rows.
        contributions: Its Shapley values on those rows.
    """
    bins = np.searchsorted(known.edges, cells, side="right")
    sizes = np.bincount(bins, minlength=len(known.edges) + 1)
    if not sizes.any():
        return None, None
    means = np.where(sizes, np.bincount(bins, contributions, len(sizes)) / sizes.clip(1), np.inf)
    is_safe = means <= means.min() + SAFE_MARGIN
    first = last = int(means.argmin())
    while first > 0 and is_safe[first - 1]:
        first -= 1
    while last < len(means) - 1 and is_safe[last + 1]:
        last += 1
    return known.edges[first - 1] if first else None, known.edges[last] if last < len(known.edges) else None


def word(feature: Feature, given: dict[str, str], safe_from: float | None, safe_to: float | None) -> Wording:
    """A feature's sentences. `given` is the study's `reasons.wording`."""
    name, label, start = feature.name, plain_label(feature), opening(feature)
    own = given.get(name)
    too_high = feature.reason_if_high or (feature.reason if feature.direction > 0 else "")
    too_low = feature.reason_if_low or (feature.reason if feature.direction < 0 else "")
    if feature.kind == "category":
        other = feature.reason or f"The {label} on the application ({{value}}) raises the risk of the loan"
    else:
        other = f"{start} of {{value}} raises the risk in combination with the rest of the application"
    unknown = given.get(f"{name}_unknown") or feature.reason_if_unknown or f"{start} not available"
    is_worded = {
        "unknown": feature.role or f"{name}_unknown" in given,
        "special": feature.role or f"{name}_unknown" in given,
        "high": own or too_high or f"{name}_high" in given,
        "low": own or too_low or f"{name}_low" in given,
        "other": own or (feature.reason if feature.kind == "category" else feature.role),
    }
    return Wording(
        group=feature.story or name,
        code=feature.reason_code,
        unknown=unknown,
        special=given.get(f"{name}_unknown") or f"No figure was reported for {label}",
        high=given.get(f"{name}_high") or own or too_high or f"{start} of {{value}} is too high",
        low=given.get(f"{name}_low") or own or too_low or f"{start} of {{value}} is too low",
        other=own or other,
        safe_from=safe_from,
        safe_to=safe_to,
        direction=feature.direction,
        generic_cases=[case for case in is_worded if not is_worded[case]],
    )
