from pathlib import Path

from fsl.classifier import Classifier
from fsl.data.manifest import read_entries
from fsl.data.photo import read_photo
from fsl.evaluation.gradcam import Explainer
from fsl.reports.heatmaps import save_panels
from pipelines import paths
from pipelines.params import Params

MOST_CLASSES = 100


def run(params: Params) -> None:
    model = Classifier.load(paths.MODEL)
    explain = Explainer(model)
    # A test photo of each class where there is one; a novel-class model has none of its own.
    entries = read_entries(paths.MANIFEST, "train") + read_entries(paths.MANIFEST, "test")
    files = {entry.label: Path(entry.path) for entry in entries}
    photos = {label: read_photo(files[label], 256) for label in model.classes[:MOST_CLASSES]}
    panels = [(photo, explain(photo, label)) for label, photo in photos.items()]
    save_panels(paths.EXPLANATIONS, panels, side=192)
