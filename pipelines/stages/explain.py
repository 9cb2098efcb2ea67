from fsl.datasets.manifest import read_entries
from fsl.evaluation.gradcam import Explainer
from fsl.model.classifier import Classifier
from fsl.reports.heatmaps import save_panels
from fsl.reports.sheets import save_blank
from fsl.sources.reading import read_sample
from pipelines.project import paths
from pipelines.project.params import Params

MOST_CLASSES = 100


def run(params: Params) -> None:
    model = Classifier.load(paths.MODEL)
    if model.encoder.settings.layers:  # It needs more than a photo.
        save_blank(paths.EXPLANATIONS)
        return
    explain = Explainer(model)
    # A test photo of each class where there is one; a novel-class model has none of its own.
    entries = sorted(read_entries(paths.MANIFEST), key=lambda entry: entry.part == "test")
    samples = {entry.label: entry.sample for entry in entries}
    labels = [label for label in model.classes if label in samples][:MOST_CLASSES]
    photos = {label: read_sample(samples[label], 256)[1] for label in labels}
    panels = [(photo, explain(photo, label)) for label, photo in photos.items()]
    save_panels(paths.EXPLANATIONS, panels, side=192)
