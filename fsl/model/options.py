"""The options that say how files become samples, as the commands and the classes take them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fsl.core.errors import InputError
from fsl.core.files import StrPath, shown_path
from fsl.features import patches
from fsl.heads import COVER_HEAD, default_head
from fsl.heads.choice import head_class
from fsl.settings import EncoderSettings, Layer, LayeredSettings
from fsl.sources.cut import Cut
from fsl.sources.listing import Photos, list_files
from fsl.sources.source import Sampling
from fsl.sources.tile_size import WHOLE, TileSize

if TYPE_CHECKING:
    from fsl.sources.footprints import Footprints
    from fsl.sources.mosaic import Mosaic

# On development scenes of xBD, 168 and 224 px were no more accurate, at two to four times the cost.
BUILDING_SIDE = 112
ANY_SIZE = {EncoderSettings().name, "best"}  # Many other encoders run at only one size.
COVER_ALONE = (
    "A cover map is of whole frames, as they are now. Leave out --footprints and --before."
)


def sampling_of(
    paths: Sequence[Path] = (),
    *,
    every: float = 1.0,
    tile: str | None = None,
    footprints: StrPath | None = None,
    before: Photos | None = None,
    positions: StrPath | None = None,
) -> Sampling:
    """Reads and checks the files that the options name. `positions` is matched to `paths`."""
    size = "" if tile is None else str(tile).strip().lower()
    if tile is not None and size != WHOLE:
        size = str(TileSize.parse(size))
        if footprints is not None:
            raise InputError("A sample is a tile or a building. Give --tile or --footprints.")
    sampling = Sampling(every, size)
    if footprints is not None:
        sampling = replace(sampling, footprints=_footprints(Path(footprints)))
    if before is not None:
        sampling = replace(sampling, before=_before(list_files(before), paths))
    if positions is not None and paths:
        from fsl.labels.position_file import read_positions

        sampling = replace(sampling, positions=read_positions(Path(positions), paths))
    return sampling


def layered(
    settings: EncoderSettings, sampling: Sampling, given: Cut | None = None
) -> EncoderSettings:
    """The settings of an encoder that keeps every patch, or sees outlines or the ground before."""
    if given and given.of_points:
        if sampling.footprints or sampling.before:
            raise InputError(COVER_ALONE)
        size = settings.size if "size" in settings.model_fields_set else patches.SIDE
        changes = {"size": size, "grid": patches.GRID, "middle_layer": False}
        return settings.model_copy(update=changes)
    if not (layers := _at_hand(sampling, given)):
        return settings
    is_free = (
        "mask" in layers and settings.name in ANY_SIZE and "size" not in settings.model_fields_set
    )
    added = {"sees": layers} | ({"size": BUILDING_SIDE} if is_free else {})
    return LayeredSettings.model_validate(settings.model_dump() | added)


def head_for(settings: EncoderSettings, given: Cut, chosen: str | None) -> str:
    """The name of the chosen head, or else of the best one for these samples."""
    if not given.of_points:
        return chosen or default_head(settings)
    if chosen and head_class(chosen).needs_tokens:
        raise InputError(f"A cover map cannot use the head {chosen}. Leave out --head.")
    return chosen or COVER_HEAD


def check_layers(settings: EncoderSettings, sampling: Sampling, given: Cut | None = None) -> None:
    """Ask for what an encoder needs. `given` describes samples that bring their own."""
    lacking = set(settings.layers) - set(_at_hand(sampling, given))
    if "mask" in lacking:
        raise InputError(
            "This model sorts buildings. Give their outlines as --footprints"
            + ", and the ground before the event as --before" * ("before" in settings.layers)
            + "."
        )
    if lacking:
        raise InputError(
            "This model compares each sample with its ground before the event. "
            "Give that as --before, or fit a model without it."
        )
    if sampling.before and "before" not in settings.layers:
        sampling.say_once("This model was made without --before, so that is shown but not judged.")


def _at_hand(sampling: Sampling, given: Cut | None) -> tuple[Layer, ...]:
    cut = given or Cut()
    has: dict[Layer, object] = {
        "mask": sampling.footprints or "building" in cut.kinds,
        "before": sampling.before or cut.before,
    }
    return tuple(layer for layer in has if has[layer])


def _footprints(file: Path) -> Footprints:
    """It may be FILE:LAYER."""
    from fsl.sources.footprints import Footprints

    name, _, layer = file.name.partition(":")
    if layer and name and not file.exists():
        return Footprints(file.with_name(name), layer)
    return Footprints(file)


def _before(files: list[Path], paths: Sequence[Path]) -> Mosaic:
    from fsl.sources.georeference import NO_PLACE_CLAIMED, georeference_of, why_unplaced
    from fsl.sources.mosaic import Mosaic

    mosaic = Mosaic(files)
    for file in files:  # A preview beside the rasters does no harm, but a broken raster does.
        is_preview = mosaic.rasters and why_unplaced(file) == NO_PLACE_CLAIMED
        if file not in mosaic.rasters and not is_preview:
            raise InputError(f"--before: {shown_path(file)} cannot be used: {why_unplaced(file)}.")
    if paths and not any(mosaic.over(one.extent) for one in map(georeference_of, paths) if one):
        raise InputError(
            f"--before: {shown_path(files[0])} shows none of the ground of the georeferenced "
            "rasters to be sorted. Check that both are of one place."
        )
    return mosaic
