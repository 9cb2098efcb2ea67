"""How a run validates its models, which depends on how many photos the split found."""

from dataclasses import dataclass
from typing import Self

from fsl.core.errors import InputError
from fsl.core.files import read_json
from fsl.sources.cut import Cut
from pipelines.project import paths
from pipelines.project.params import Params


@dataclass(frozen=True)
class Validation:
    has_episodes: bool  # Every part has enough plain photos of every class for episodes.
    cross_validated: bool
    cut: Cut

    @classmethod
    def of(cls, params: Params) -> Self:
        """Cross-validation needs a frozen encoder, or each fold would train a network afresh."""
        split = read_json(paths.SPLIT_SUMMARY)
        photos = sum(sum(parts.values()) for parts in split["counts"].values())
        cut = Cut.unpack(split.get("cut"))
        possible = split.get("may_pool", False) and params.encoder.frozen
        shortage = split.get("shortage")
        if "building" in cut.kinds or cut.before:
            shortage = (
                f"An archive of {cut.describe()} needs a frozen encoder and a split by photo."
            )
        if shortage and not possible:
            raise InputError(shortage)
        is_small = bool(shortage) or photos < params.select.cross_validate_below
        return cls(not shortage, possible and is_small, cut)
