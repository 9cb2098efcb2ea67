import numpy as np
from PIL import Image

from fsl import Classifier
from fsl.data import demo
from fsl.data.photo import Photo
from fsl.evaluation.gradcam import Explainer
from tests.helpers import fsl, write_scenes


def test_the_peak_falls_on_the_drawn_fire_or_flood(tmp_path):
    model = Classifier.fit(write_scenes(tmp_path, ["fire", "flood", "normal"], range(10)))
    explain, hits, chances = Explainer(model), [], []
    for label in ("fire", "flood"):
        for number in range(200, 210):
            scene = demo.scene(label, number)
            heat = explain(Photo(scene.image), label).maps["Grad-CAM"]
            y, x = (
                (np.array(np.unravel_index(heat.argmax(), heat.shape)) + 0.5)
                * demo.SIDE
                / len(heat)
            )
            hits.append(np.hypot(*(scene.centre - (x, y))) < 1.1 * scene.radius)
            chances.append(np.pi * (1.1 * scene.radius / demo.SIDE) ** 2)
    assert np.mean(chances) < 0.2
    assert np.mean(hits) >= 0.8


def test_the_command_draws_the_photo_beside_its_map(model_folder, labelled, tmp_path):
    done = fsl("explain", model_folder, labelled / "fire/0.jpg", "-o", tmp_path / "why.png")
    assert done.stdout.startswith("fire")
    assert Image.open(tmp_path / "why.png").size == (900, 448)
