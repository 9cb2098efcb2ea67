"""What the commands and pages say when a model's answers should not be trusted."""

from fsl.sources.cut import Cut

# A model stores these keys.
CAUTIONS = {
    "guessing": (
        "This model is no better than always guessing the commonest class, as far as its labels "
        "show. Check them, or label more; the classes may not be visible in these photos."
    ),
    "foreign labels": (
        "The labelled photos are unlike the survey, so the model's answers there are unreliable. "
        "Label some of the survey's own photos, as `fsl review` suggests them."
    ),
    "shift": (
        "These photos are unlike those that the model was made from, so its answers are "
        "unreliable, even where it is sure. Label some of them, with `fsl review --from MODEL`."
    ),
}


def other_kind(made_from: Cut, given: Cut) -> list[str]:
    """A caution, if a model is given samples that were cut in another way than its own."""
    if not made_from.kinds or made_from.covers(given):
        return []
    return [
        f"This model was made from {made_from.describe()}, and these samples are "
        f"{given.describe()}, so its answers are unreliable. Cut them alike, with `--tile` or "
        "`--footprints`, or label some of them, with `fsl review --from MODEL`."
    ]
