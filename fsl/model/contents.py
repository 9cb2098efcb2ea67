"""What a model consists of."""

from dataclasses import dataclass

from fsl.encoders.encoder import Encoder
from fsl.heads.head import Head
from fsl.heads.novelty import NoveltyScore
from fsl.model.cascade import Cascade
from fsl.model.examples import Examples
from fsl.sources.cut import Cut


@dataclass(frozen=True, repr=False, eq=False)
class Contents:
    encoder: Encoder
    classes: list[str]
    head: Head
    novelty: NoveltyScore
    examples: Examples
    trained_on: frozenset[str] = frozenset()  # It holds one of each sample's `keys`.
    flaws: tuple[str, ...] = ()  # These are keys of `CAUTIONS`, from when it was fitted.
    class_order: tuple[str, ...] = ()  # It is the order of the keys in the review that made it.
    cascade: Cascade | None = None

    @property
    def cut(self) -> Cut:
        return self.examples.cut

    @property
    def maps_cover(self) -> bool:
        """It learned from points, and gives a class to each pixel of a photo."""
        return self.cut.of_points
