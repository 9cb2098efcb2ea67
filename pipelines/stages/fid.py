import numpy as np
import torch

from fsl.core.files import write_json
from fsl.core.vectors import chunks
from fsl.datasets.arrays import SplitArrays
from fsl.evaluation.fid import Inception, frechet_distance
from fsl.methods.inductive.attbhfa import Attbhfa
from fsl.model.classifier import Classifier
from fsl.model.trained import Fitted
from fsl.networks.autoencoder import l1
from fsl.reports.sheets import save_blank, save_pairs
from pipelines.project import paths
from pipelines.project.params import Params
from pipelines.project.validation import Validation


def run(params: Params) -> None:
    if not Validation.of(params).has_episodes:
        return _skip("there were no episodes to train on")
    network = Fitted.within(Classifier.load(paths.method_folder())).network
    if not isinstance(method := network.method, Attbhfa) or not method.autoencoder:
        return _skip("this method has no decoder")
    training, test = (SplitArrays.load(paths.ARRAYS / part) for part in ("train", "test"))
    rows = test.spread(min(params.fid.images or 200, len(training)))
    real, tokens = test.pixels[rows, 0], network.tokens(test, rows)
    torch.manual_seed(0)  # The decoder is given a sample of the latent.
    with torch.no_grad():
        rebuilt = np.vstack([method.reconstruct(tokens[k], real[k]) for k in chunks(len(rows), 64)])
    mean_image = np.mean(training.pixels[training.spread(2000), 0], axis=0)
    figures = _not_measured("fid.images is below 2")
    if params.fid.images >= 2:
        inception = Inception(params.fid.weights)
        reference, others = inception(real), training.pixels[training.spread(len(rows)), 0]
        figures = {
            "fid": round(frechet_distance(reference, inception(rebuilt)), 2),
            "fid_of_other_photos": round(frechet_distance(reference, inception(others)), 2),
            "extractor": inception.name,
        }
    errors = {"l1": round(l1(real, rebuilt), 4), "mean_image_l1": round(l1(real, mean_image), 4)}
    write_json(paths.FID, figures | errors | {"images": len(real), "side": real.shape[1]})
    return save_pairs(paths.RECONSTRUCTIONS, real, rebuilt)


def _not_measured(why: str) -> dict[str, object]:
    return {"fid": None, "fid_of_other_photos": None, "note": f"not measured: {why}"}


def _skip(why: str) -> None:
    write_json(paths.FID, _not_measured(why))
    save_blank(paths.RECONSTRUCTIONS)
