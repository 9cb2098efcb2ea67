"""The model that a run registers, and the record of how it was chosen."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fsl.core.errors import InputError
from fsl.core.files import cache_folder, fingerprint, note_use, replacing, write_json
from fsl.core.progress import say
from fsl.core.tensor_file import DamagedError, prefixed, read_tensors, under, write_tensors
from fsl.datasets.manifest import read_entries
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.evaluation.selection import Selection, select_by_cross_validation, select_on_validation
from fsl.features.graph import SurveyGraph, big_enough
from fsl.labels.origins import FORMER_ID
from fsl.model.cascade import TransferSet
from fsl.model.classifier import Classifier
from fsl.model.fitting import encode_survey
from fsl.model.options import layered
from fsl.reports.verdict import describe_model
from fsl.settings import EncoderSettings
from fsl.sources.cut import Cut
from fsl.sources.listing import list_files
from fsl.sources.source import Sampling
from pipelines.project import paths
from pipelines.project.params import Params
from pipelines.project.validation import Validation


def save_final_model(params: Params, trained: Classifier | None) -> None:
    """`trained` is the configured method, where the split had enough photos to train it."""
    validation = Validation.of(params)
    cross_validated, selection = validation.cross_validated, _select(params, trained, validation)
    model = _as_first_cut(selection.model, validation.cut)
    model.save(paths.MODEL)
    write_json(paths.HELD_OUT, selection.held_out)
    sentence = _describe(selection, cross_validated)
    record = {"model": model.head.title, "scores": selection.scores, "sentence": sentence}
    write_json(paths.SELECTION, record | {"cross_validated": cross_validated})
    for message in (sentence, *model.cautions()):
        say(message)


def _as_first_cut(model: Classifier, cut: Cut) -> Classifier:
    """The archive holds frames, tiles and buildings as files, which have other ids."""
    entries = [*read_entries(paths.MANIFEST), *read_entries(paths.SPARE)]
    former = {one.sample.id: one.note(FORMER_ID) for one in entries}
    ids = [former.get(key) or key for key in model.examples.ids.tolist()]
    examples = replace(model.examples, ids=np.array(ids), cut=cut)
    return replace(model, examples=examples, trained_on=model.trained_on.union(ids))


def _select(params: Params, trained: Classifier | None, how: Validation) -> Selection:
    # Only a size that the user has changed overrules that of a building's picture.
    changed = params.encoder.model_dump(exclude_defaults=True)
    settings = layered(EncoderSettings(**changed), Sampling(), how.cut)
    encoder = trained.encoder if trained else Encoder.pretrained(settings)
    training, validation = (read_entries(paths.MANIFEST, part) for part in ("train", "val"))
    if trained and params.split.by == "class":  # Its validation photos chose its epoch.
        chose = (one.sample.id for one in validation)
        return Selection(replace(trained, trained_on=trained.trained_on.union(chose)), {})
    survey, transfer = _survey(params, encoder, how.cut, len({one.label for one in training}))
    if trained and not how.cross_validated:
        chosen = select_on_validation(trained, training, validation, survey, params.select.linear)
    else:
        photos, spare = read_entries(paths.MANIFEST), read_entries(paths.SPARE)
        say(f"All {len(photos) + len(spare):,} labels are learned, and cross-validated.")
        chosen = select_by_cross_validation(
            encoder, photos, spare, survey, params.method, params.select.linear
        )
    return replace(chosen, model=chosen.model.with_cascade(transfer))


def _survey(
    params: Params, encoder: Encoder, cut: Cut, classes: int
) -> tuple[SurveyGraph | None, TransferSet | None]:
    if not params.data.unlabelled:
        return None, None
    if encoder.settings.layers:
        say(f"Did not use the survey: a model of {cut.describe()} learns from labels alone here.")
        return None, None
    features, transfer = _survey_features(params, encoder, cut.repeated(Sampling()))
    if big_enough(len(features), classes):
        return SurveyGraph.of(features, classes), transfer
    say(f"Did not use the survey: {len(features)} photos are too few to learn from.")
    return None, None


def _survey_features(
    params: Params, encoder: Encoder, sampling: Sampling
) -> tuple[Features, TransferSet | None]:
    """They are kept, so that later runs need neither the time nor the card."""
    key = fingerprint(
        encoder.key, sampling.tile, params.data.unlabelled, params.data.unlabelled_listing
    )
    file = cache_folder() / f"survey-{key}.safetensors"
    note_use(file)
    with suppress(OSError, DamagedError):
        kept = under("transfer", arrays := read_tensors(file)[0])
        return Features(arrays["vectors"], encoder.blocks), TransferSet.unpack(
            kept
        ) if kept else None
    places = [Path(place).expanduser() for place in params.data.unlabelled]
    if gone := [place for place in places if not place.exists()]:
        raise InputError(
            f"The survey {gone[0]} is not there. Give it again with --unlabelled, or go on "
            "without one by `--set data.unlabelled=[]`."
        )
    features, transfer = encode_survey(
        list_files(places), encoder, sampling, params.compute.ray_address
    )
    with suppress(OSError), replacing(file) as draft:
        write_tensors(
            draft,
            {"vectors": features.vectors}
            | prefixed("transfer", transfer.pack() if transfer else {}),
        )
    return features, transfer


def _describe(selection: Selection, cross_validated: bool) -> str:
    model, scores = selection.model, dict(selection.scores)
    sentence = describe_model(model)
    if len(scores) < 2:
        return sentence
    own, (rival, theirs) = scores.pop(model.head.title), scores.popitem()
    how = "by cross-validation" if cross_validated else "on the validation photos"
    luck = ", whose lead is within luck" * (theirs > own)
    return f"{sentence} Its macro F1 {how} is {own:.1f}, against {theirs:.1f} for {rival}{luck}."
