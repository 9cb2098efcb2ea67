"""The colours of classes, for files and for cover maps."""

import re
from collections.abc import Sequence
from itertools import cycle

# The first seven are Okabe and Ito's, which colour-blind people can tell apart.
RED, SKY, ORANGE, GREEN, PINK, YELLOW, BLUE = (
    "#d55e00", "#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#0072b2",
)  # fmt: skip
PALETTE = (RED, SKY, ORANGE, GREEN, PINK, YELLOW, BLUE, "#6a3d9a", "#8c510a", "#222222", "#dddddd")
# On a map, a reader takes blue for water and green for plants, so those are kept for them.
EXPECTED = {
    BLUE: r"^(flood ?)?water$|^flood(ed|ing)?$|^wet$|^(river|lake|sea)$",
    SKY: r"^(?!no|un|dry).*(water|flood.*(road|street|field|grass|land))",
    GREEN: r"tree|forest|veget|wood",
}


def cover_colours(classes: Sequence[str]) -> dict[str, str]:
    """They go by the names alone, so that pages and masks agree."""
    names, colours = sorted(classes), {}
    for colour, pattern in EXPECTED.items():
        fitting = (name for name in names if re.search(pattern, name, re.IGNORECASE))
        if name := next((name for name in fitting if name not in colours), None):
            colours[name] = colour
    spare = [colour for colour in reversed(EXPECTED) if colour not in colours.values()]
    others = [YELLOW, RED, ORANGE, PINK, *PALETTE[7:], *spare]
    colours.update(zip([name for name in names if name not in colours], cycle(others)))
    return {name: colours[name] for name in classes}


def rgb(colour: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour[1:]))
