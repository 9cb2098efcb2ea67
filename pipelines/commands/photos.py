"""Commands that work on photos and models, and need no project."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from fsl.errors import InputError
from fsl.progress import say

if TYPE_CHECKING:
    from fsl.classifier import Classifier
    from fsl.settings import EncoderSettings

app = Typer()

MODEL_HELP = "A model folder, or an MLflow URI such as models:/disaster-fsl@champion."
LABELLED_HELP = "A folder of class folders, or a CSV with the columns path and label."
Model = Annotated[str, Argument(help=MODEL_HELP)]
Labelled = Annotated[Path, Argument(help=LABELLED_HELP)]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Encode on this Ray cluster.")]
EncoderName = Annotated[
    str | None, Option(metavar="NAME", help="A timm model other than DINOv2-S.")
]


@app.command()
def fit(
    labelled: Labelled,
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    start: Annotated[str | None, Option("--from", help="A model to start from.")] = None,
    replace: Annotated[
        bool | None, Option("--replace/--add", help="With --from: drop its classes, or keep them.")
    ] = None,
    unlabelled: Annotated[list[Path] | None, Option(help="The survey, to learn from too.")] = None,
    encoder: EncoderName = None,
    size: Annotated[int | None, Option(min=16, max=1024, help="The encoder's input size.")] = None,
    float32: Annotated[bool, Option("--float32", help="Do not run the encoder in int8.")] = False,
    ray: Ray = None,
) -> None:
    """Make a model from a few labelled photos."""
    from fsl.classifier import Classifier
    from fsl.model_folder import check_replaceable

    check_replaceable(output)
    model = Classifier.fit(
        labelled,
        unlabelled=unlabelled or None,
        start=open_model(start) if start else None,
        replace=replace,
        encoder=_encoder(name=encoder, size=size, precision="float32" if float32 else None),
        cluster=ray,
    )
    model.save(output)
    print(
        f"Saved {output}: {len(model.classes)} classes from {len(model.examples.labels):,} photos."
    )


@app.command()
def predict(
    model: Model,
    photos: Annotated[list[Path], Argument(help="Photos, videos, or folders of them.")],
    output: Annotated[list[Path], Option("--output", "-o", help="A .csv, .geojson or .html file.")],
    every: Annotated[float, Option(help="Seconds between a video's frames.")] = 1.0,
    ray: Ray = None,
) -> None:
    """Sort photos into a table, a map or a gallery."""
    from fsl.data.listing import list_photos
    from fsl.prediction import time_column
    from fsl.reports.outputs import check_outputs, write_outputs

    check_outputs(output)
    paths = list_photos(photos, videos=True)
    classifier = open_model(model)
    rows = classifier.stream(paths, every=every, cluster=ray)
    tally = write_outputs(rows, output, classifier.classes, time_column(paths))
    print(f"{tally}\nWrote {', '.join(map(str, output))}.")


@app.command()
def evaluate(
    model: Model,
    labelled: Labelled,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Score a model on labelled photos."""
    from fsl.evaluation.labelled import evaluate

    scores = evaluate(open_model(model), labelled)
    if scores["seen_in_training"]:
        say(f"The model learned from {scores['seen_in_training']} of these, which flatters it.")
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    width = max(map(len, scores["classes"]))
    print(f"{'':{width}}  photos  recall  precision     F1")
    for name, row in scores["classes"].items():
        print(
            "{0:{1}}  {photos:6}  {recall:6.1f}  {precision:9.1f}  {f1:5.1f}".format(
                name, width, **row
            )
        )
    print(
        "\nAccuracy {accuracy:.1f}, macro F1 {macro_f1:.1f}, weighted F1 {weighted_f1:.1f}, "
        "calibration error {calibration_error:.3f}; {unreadable} unreadable.".format(**scores)
    )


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
    from fsl.data.photo import read_photo

    if (
        output.suffix.lower() not in {".png", ".jpg", ".jpeg"}
        or output.resolve() == photo.resolve()
    ):
        raise InputError(f"{output}: name a .png or .jpg file other than the photo itself.")
    picture = read_photo(photo, 448)
    from fsl.evaluation.gradcam import Explainer
    from fsl.reports.heatmaps import save_panels

    explanation = Explainer(open_model(model))(picture, label)
    save_panels(output, [(picture, explanation)], side=448)
    print(f"{explanation.label}, {explanation.probability:.0%}. Wrote {output}.")


@app.command()
def review(
    photos: Annotated[Path, Argument(help="The folder of photos to sort.")],
    labels: Annotated[Path | None, Option(help=f"Labels to start from. {LABELLED_HELP}")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="Where labels and results go. [default: NAME-review]"),
    ] = None,
    port: int = 8765,
    host: Annotated[
        str, Option(help="Another address lets its network in, with no password.")
    ] = "127.0.0.1",
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    encoder: EncoderName = None,
) -> None:
    """Label the photos that help most, on a local page."""
    from fsl.review.server import run_review

    folder = output or Path(f"{photos.resolve().name}-review")
    run_review(photos, labels, folder, _encoder(name=encoder), host, port, browser)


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
    if output.suffix.lower() != ".onnx":
        raise InputError(f"{output}: name a file that ends in .onnx.")
    if edge and not photos:
        raise InputError("--edge learns from photos like those that it will see. Add --photos.")
    if edge and photos:
        from fsl.export.edge import export_edge

        print(export_edge(open_model(model), photos, output, epochs))
    else:
        from fsl.export.whole import export_model

        print(export_model(open_model(model), output, photos))


def open_model(model: str) -> "Classifier":
    if model.startswith(("models:/", "runs:/")):
        from pipelines.registry import load_registered

        return load_registered(model)
    from fsl.classifier import Classifier

    return Classifier.load(model)


def _encoder(**given: object) -> "EncoderSettings | None":
    from fsl.settings import EncoderSettings

    chosen = {key: value for key, value in given.items() if value is not None}
    return EncoderSettings.model_validate(chosen) if chosen else None
