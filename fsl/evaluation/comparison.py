"""Whether the evidence lets one model replace another."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from fsl.core.intervals import Z
from fsl.evaluation.paired import Paired

CLEAR_LEAD = 10.0  # A first model must be this many points above chance to be of any use.
# A model must be this likely to be no worse than the champion, to within a tolerance in points of
# macro F1. They were set so that one photo's lead among thirty settles nothing.
CONFIDENCE, TOLERANCE = 0.85, 1.0
CLASS_CONFIDENCE = 0.975  # It is stricter, because every class is one more chance of a fluke.
GROWTH = 1.25 ** np.arange(1, 26)  # An archive may grow to some hundred times its size.


@dataclass(frozen=True)
class Verdict:
    outcome: Literal["promoted", "refused", "held"]
    reason: str
    more_photos: int = 0  # About so many more would settle it.


def against_chance(scores: Paired, ways: int) -> Verdict:
    """Of the first model, by its mean recall."""
    chance, score, sizes = 100 / ways, scores.recall[0].mean(), scores.photos.clip(1)
    reach = Z * math.sqrt(chance * (100 - chance) * (1 / sizes).sum()) / len(sizes)
    reason = (
        f"mean recall {score:.1f} on {sizes.sum():,} photos; "
        f"beating chance clearly takes {chance + max(CLEAR_LEAD, reach):.1f}"
    )
    if score < chance + CLEAR_LEAD:
        return Verdict("refused", reason)
    if score < chance + reach:
        return Verdict("held", reason)
    return Verdict("promoted", reason)


def against_champion(scores: Paired, margin: float) -> Verdict:
    """The champion is the second model. `margin` is the recall that any one class may lose."""
    (ours, theirs), (low, high), photos = scores.macro_f1, scores.interval, scores.photos.sum()
    reason = (
        f"macro F1 {ours:.1f} against the champion's {theirs:.1f} on {photos:,} photos, a change "
        f"of {scores.difference:+.1f} (95% interval {low:+.1f} to {high:+.1f})"
    )
    if (scores.draws < 0).mean() >= CONFIDENCE:
        return Verdict("refused", reason)
    falls = (scores.recall_draws < -margin).mean(0)
    if falls.max() >= CLASS_CONFIDENCE:
        after, before = scores.recall[:, worst := falls.argmax()]
        fall = f"recall of {scores.classes[worst]} falls from {before:.1f} to {after:.1f}"
        return Verdict("refused", f"{reason}, but {fall}")
    if scores.difference >= 0 and (scores.draws > -TOLERANCE).mean() >= CONFIDENCE:
        return Verdict("promoted", reason)
    return Verdict("held", reason)


def with_photos_needed(weigh: Callable[[Paired], Verdict], scores: Paired) -> Verdict:
    """Where it is held, with how many more photos like these would settle it, in tens."""
    if (verdict := weigh(scores)).outcome != "held":
        return verdict
    for factor in GROWTH:
        if weigh(scores.times(factor)).outcome != "held":
            return replace(
                verdict, more_photos=10 * math.ceil(scores.photos.sum() * (factor - 1) / 10)
            )
    return replace(
        verdict, reason=f"{verdict.reason}, which is too close for more labels to settle"
    )
