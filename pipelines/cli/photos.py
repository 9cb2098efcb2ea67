"""Commands that work on photos and models, and need no project."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from fsl.core.errors import InputError
from fsl.core.progress import say
from fsl.heads import head_names

if TYPE_CHECKING:
    from fsl.model.classifier import Classifier
    from fsl.settings import EncoderSettings

app = Typer()

EXPLANATION_SIDE = 448
MODEL_HELP = "A model folder, or an MLflow URI such as models:/disaster-fsl@champion."
LABELLED_HELP = "A folder of class folders, or a CSV or workbook of paths and labels."
Model = Annotated[str, Argument(help=MODEL_HELP)]
Labelled = Annotated[Path, Argument(help=LABELLED_HELP)]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Encode on this Ray cluster.")]
EncoderName = Annotated[
    str | None,
    Option(metavar="NAME", help="`best`, which is slower, or a timm model. [default: DINOv2-S]"),
]
HeadName = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help=f"One of {', '.join(head_names())}. "
        "The default is linear; for buildings gaussian_process, and for cover rbf.",
    ),
]
Every = Annotated[float, Option(help="Seconds between a clip's frames.")]
Tile = Annotated[
    str | None,
    Option(
        metavar="SIZE",
        help="Cut rasters or large photos into tiles: 30m, 256px or none. "
        "Georeferenced rasters are tiled by default.",
    ),
]
Footprints = Annotated[
    Path | None, Option(metavar="FILE", help="One sample for each outline in this vector file.")
]
Before = Annotated[
    list[Path] | None, Option(metavar="RASTERS", help="The same ground before the event.")
]
Positions = Annotated[
    Path | None, Option(metavar="FILE", help="A table of positions, for photos that hold none.")
]
Cascade = Annotated[
    bool, Option(help="Let the model's small encoder, if it has one, answer where it is sure.")
]
Start = Annotated[
    str | None, Option("--from", metavar="MODEL", help="Start from this model and its examples.")
]


@app.command()
def fit(
    labelled: Labelled,
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    start: Start = None,
    replace: Annotated[
        bool, Option("--replace/--add", help="With --from: drop its examples, or add to them.")
    ] = False,
    unlabelled: Annotated[list[Path] | None, Option(help="The survey, to learn from too.")] = None,
    encoder: EncoderName = None,
    size: Annotated[int | None, Option(min=16, max=1024, help="The encoder's input size.")] = None,
    float32: Annotated[bool, Option("--float32", help="Do not run the encoder in int8.")] = False,
    head: HeadName = None,
    every: Every = 1.0,
    tile: Tile = None,
    footprints: Footprints = None,
    before: Before = None,
    positions: Positions = None,
    ray: Ray = None,
) -> None:
    """Make a model from a few labelled photos."""
    from fsl.model.classifier import Classifier
    from fsl.model.folder import check_replaceable

    check_replaceable(output)
    model = Classifier.fit(
        labelled,
        unlabelled=unlabelled or None,
        start=open_model(start) if start else None,
        replace=replace,
        encoder=_encoder(name=encoder, size=size, precision="float32" if float32 else None),
        head=head,
        every=every,
        tile=tile,
        footprints=footprints,
        before=before or None,
        positions=positions,
        cluster=ray,
    )
    model.save(output)
    counts = model.examples.counts()
    for name, count in counts.items():
        print(f"{count:>8,}  {name}")
    print(f"Saved {output}: {len(counts)} classes from {sum(counts.values()):,} {model.cut.noun}.")


@app.command()
def predict(
    model: Model,
    photos: Annotated[list[Path], Argument(help="Photos, videos, rasters, or folders of them.")],
    output: Annotated[
        list[Path],
        Option("--output", "-o", help="A .csv, .html, .geojson, .gpkg, .kmz or .gpx file."),
    ],
    masks: Annotated[
        Path | None, Option(metavar="DIR", help="For a cover model: write its masks here.")
    ] = None,
    cascade: Cascade = True,
    every: Every = 1.0,
    tile: Tile = None,
    footprints: Footprints = None,
    before: Before = None,
    positions: Positions = None,
    ray: Ray = None,
) -> None:
    """Sort photos into a table, a map or a gallery."""
    from fsl.heads.checks import Moments
    from fsl.model.options import sampling_of
    from fsl.reports.masks import writing_masks
    from fsl.reports.outputs import check_outputs, write_outputs
    from fsl.reports.writers import Summary
    from fsl.sources.listing import list_files, part_columns

    paths = list_files(photos)
    sampling = sampling_of(
        paths,
        every=every,
        tile=tile,
        footprints=footprints,
        before=before or None,
        positions=positions,
    )
    check_outputs(output, sampling.footprints.names if sampling.footprints else ())
    classifier, call = open_model(model, cascade), Moments()
    sampling = classifier.sampling(sampling)
    if masks and not classifier.maps_cover:
        raise InputError("--masks needs a cover model. Make one with `fsl review --cover`.")
    if masks and any(file.resolve().is_relative_to(masks.resolve()) for file in output):
        raise InputError(f"--masks: {masks} is to hold masks alone. Give -o a place outside it.")
    rows = classifier.stream(paths, sampling, ray, call)
    with closing(writing_masks(rows, masks, paths, classifier.classes)) as rows:
        tally = write_outputs(
            rows,
            output,
            classifier.classes,
            part_columns(paths, sampling),
            lambda: Summary.of(classifier, call.cut, classifier.cautions(call)),
            cover=classifier.maps_cover,
        )
    print(f"{tally}\nWrote {', '.join(map(str, filter(None, [*output, masks])))}.")
    for caution in tally.summary.cautions:
        say(caution)
    if not tally.labels:
        raise InputError(f"None of the files could be read. {output[0]} says why for each.")


@app.command()
def evaluate(
    model: Model,
    labelled: Annotated[Path, Argument(help=f"{LABELLED_HELP} For a cover model, the photos.")],
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    masks: Annotated[
        Path | None,
        Option(metavar="DIR", help="For a cover model: the true masks. [default: LABELLED/masks]"),
    ] = None,
    values: Annotated[
        str | None, Option(help="What the masks' values mean, such as 1=water,2=road.")
    ] = None,
    cascade: Cascade = True,
    every: Every = 1.0,
    tile: Tile = None,
    footprints: Footprints = None,
    before: Before = None,
) -> None:
    """Score a model on labelled photos, or a cover model on masks."""
    from fsl.evaluation.cover import evaluate_cover
    from fsl.evaluation.labelled import evaluate
    from fsl.model.options import sampling_of
    from fsl.reports.scores import format_cover_scores, format_scores, score_cautions

    sampling = sampling_of(every=every, tile=tile, footprints=footprints, before=before or None)
    if (classifier := open_model(model, cascade)).maps_cover:
        if not masks and not (labelled / "masks").is_dir():
            raise InputError("A cover model is scored against masks. Give their folder as --masks.")
        scores = evaluate_cover(classifier, labelled, masks or labelled / "masks", values, sampling)
    elif masks or values:
        raise InputError("--masks and --values need a cover model, from `fsl review --cover`.")
    else:
        scores = evaluate(classifier, labelled, sampling)
    as_text = format_cover_scores if classifier.maps_cover else format_scores
    print(json.dumps(scores, indent=2) if as_json else as_text(scores))
    for caution in score_cautions(scores):
        say(caution)


@app.command()
def explain(
    model: Model,
    photo: Path,
    output: Annotated[Path, Option("--output", "-o", help="The .png or .jpg file to write.")],
    label: Annotated[
        str | None, Option(help="The class to explain; else the predicted one.")
    ] = None,
) -> None:
    """Show where in a photo the model looks (Grad-CAM)."""
    from fsl.sources.reading import read_photo

    picture = read_photo(photo, EXPLANATION_SIDE)
    from fsl.evaluation.gradcam import Explainer
    from fsl.reports.heatmaps import check_replaceable, save_panels

    if output.resolve() == photo.resolve():
        raise InputError(f"{output}: name a file other than the photo itself.")
    check_replaceable(output, EXPLANATION_SIDE)
    explanation = Explainer(open_model(model))(picture, label)
    if not explanation.maps:
        raise InputError("This model's encoder has no heat map. The default one and `best` do.")
    save_panels(output, [(picture, explanation)], EXPLANATION_SIDE)
    print(f"{explanation.label}, {explanation.probability:.0%}. Wrote {output}.")


@app.command()
def review(
    photos: Annotated[
        Path, Argument(help="The raster, or folder of photos, clips or rasters, to sort.")
    ],
    labels: Annotated[Path | None, Option(help=f"Labels to start from. {LABELLED_HELP}")] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="Where labels and results go. [default: NAME-review or -cover]"
        ),
    ] = None,
    start: Start = None,
    cover: Annotated[
        bool, Option("--cover", help="Label points, and measure what covers each frame.")
    ] = False,
    port: int = 8765,
    host: Annotated[
        str, Option(help="Another address lets its network in, with no password.")
    ] = "127.0.0.1",
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    encoder: EncoderName = None,
    head: HeadName = None,
    every: Every = 1.0,
    tile: Tile = None,
    footprints: Footprints = None,
    before: Before = None,
    positions: Positions = None,
) -> None:
    """Label the photos that help most, on a local page."""
    from fsl.review.cover_survey import CoverSurvey
    from fsl.review.server import run_review
    from fsl.review.survey import Survey

    base = open_model(start) if start else None

    def open_survey(folder: Path) -> Survey | CoverSurvey:
        return (CoverSurvey if cover else Survey)(
            photos,
            labels,
            folder=folder,
            start=base,
            encoder=encoder,
            head=head,
            every=every,
            tile=tile,
            footprints=footprints,
            before=before or None,
            positions=positions,
            encode=False,
        )

    run_review(photos, output, open_survey, host, port, browser, cover=cover)


@app.command()
def export(
    model: Model,
    output: Annotated[Path, Option("--output", "-o", help="The .onnx file to write.")],
    edge: Annotated[bool, Option("--edge", help="Distil into a small network first.")] = False,
    photos: Annotated[
        list[Path] | None,
        Option(help="Photos to check the export on, and for --edge to learn from."),
    ] = None,
    epochs: Annotated[int, Option(min=1, help="For --edge.")] = 8,
) -> None:
    """Write a model as one ONNX file."""
    if edge and not photos:
        raise InputError("--edge learns from photos like those that it will see. Add --photos.")
    from fsl.model.export import check_replaceable, export_model

    check_replaceable(output)
    if edge and photos:
        from fsl.model.distillation import export_edge

        print(export_edge(open_model(model), photos, output, epochs))
    else:
        print(export_model(open_model(model), output, photos))


def open_model(model: str, cascade: bool = True) -> Classifier:
    from fsl.model.classifier import Classifier

    if model.startswith(("models:/", "runs:/")):
        from pipelines.registry.versions import load_registered

        loaded = load_registered(model)
    else:
        loaded = Classifier.load(model)
    return loaded if cascade else loaded.without_cascade()


def _encoder(**given: object) -> EncoderSettings | None:
    from fsl.settings import EncoderSettings

    chosen = {key: value for key, value in given.items() if value is not None}
    return EncoderSettings.model_validate(chosen) if chosen else None
