"""The colours of classes in files for other programs."""

from itertools import cycle

Colour = tuple[int, int, int]
# The first seven are Okabe and Ito's, which colour-blind people can tell apart.
PALETTE = "d55e00 56b4e9 e69f00 009e73 cc79a7 f0e442 0072b2 6a3d9a 8c510a b2df8a 222222 dddddd"


def class_colours(count: int) -> list[Colour]:
    colours = (bytes.fromhex(code) for code, _ in zip(cycle(PALETTE.split()), range(count)))
    return [(red, green, blue) for red, green, blue in colours]
