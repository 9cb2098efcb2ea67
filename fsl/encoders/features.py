"""What an encoder makes of some samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fsl.core.vectors import normalize
from fsl.encoders.blocks import Block, Blocks, split_columns


@dataclass(frozen=True)
class Features:
    """Tokens take many times the room of vectors, so they are kept only where a head needs them."""

    vectors: np.ndarray  # float32 [N, D]
    blocks: Blocks
    tokens: np.ndarray | None = None  # float16 [N, T, C]
    positions: np.ndarray | None = None  # [N, 2]: latitude and longitude, or NaN where unknown

    @classmethod
    def plain(cls, vectors: np.ndarray) -> Self:
        """Vectors of one block."""
        return cls(vectors, (Block(vectors.shape[1]),))

    @classmethod
    def pooled(cls, tokens: np.ndarray) -> Self:
        """Where only tokens are at hand, the vector is the summary beside the cells' mean."""
        summary, cells = tokens[:, 0], tokens[:, 1:].mean(1, dtype=np.float32)
        vectors = np.hstack([normalize(summary), normalize(cells)])
        return replace(cls.plain(vectors), tokens=tokens)

    @classmethod
    def stack(cls, records: Iterable[Mapping[str, np.ndarray]], blocks: Blocks) -> Self:
        """From records of the `Encode` job."""
        rows = [(record["vector"], record["tokens"], position_of(record)) for record in records]
        vectors, tokens, positions = map(np.stack, zip(*rows, strict=True))
        return cls(vectors, blocks, tokens, positions)

    @classmethod
    def concatenate(cls, parts: Sequence[Features]) -> Self:
        """Tokens are kept if every part has them."""
        parts = [part for part in parts if len(part)] or parts[:1]
        tokens = [part.tokens for part in parts if part.tokens is not None]
        vectors = np.vstack([part.vectors for part in parts])
        kept = np.vstack(tokens) if len(tokens) == len(parts) else None
        return cls(vectors, parts[0].blocks, kept, np.vstack([part.places for part in parts]))

    @property
    def places(self) -> np.ndarray:
        """Its positions, which are all unknown where it has none."""
        return np.full((len(self), 2), np.nan) if self.positions is None else self.positions

    @property
    def main(self) -> Features:
        """The first block, which tells what a photo shows and is least swayed by its texture."""
        return Features.plain(self.vectors[:, : self.blocks[0].width])

    @property
    def semantic(self) -> Features:
        """The blocks of full weight, which leaves out those of texture."""
        parts = split_columns(self.vectors, [block.width for block in self.blocks])
        kept = [number for number, block in enumerate(self.blocks) if block.weight >= 1]
        if len(kept) == 1:
            return self.main
        return Features(np.hstack([parts[n] for n in kept]), tuple(self.blocks[n] for n in kept))

    def without_tokens(self) -> Self:
        return replace(self, tokens=None)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray | slice | list[int]) -> Self:
        tokens, positions = (
            None if one is None else one[rows] for one in (self.tokens, self.positions)
        )
        return type(self)(self.vectors[rows], self.blocks, tokens, positions)


def position_of(record: Mapping[str, np.ndarray]) -> np.ndarray:
    position = record.get("position", np.empty(0))
    return position if len(position) else np.full(2, np.nan)
