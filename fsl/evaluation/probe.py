"""The linear probe: an ordinary classifier of the training classes, scored on the same episodes."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from fsl.datasets.arrays import SplitArrays
from fsl.datasets.episodes import Episodes
from fsl.training.accuracy import Accuracy
from fsl.training.network import Network

PENALTIES = (1, 0.1, 0.01, 0.001)  # The validation photos choose among these.


class LinearProbe:
    """It ignores an episode's support photos, so it can be scored only on seen classes."""

    def __init__(self, network: Network, training: SplitArrays, validation: SplitArrays) -> None:
        self.network = network.eval()
        known, held = self._vectors(training), self._vectors(validation)
        fits = [
            LogisticRegression(alpha=penalty, class_weight="balanced", max_iter=1000).fit(
                known, training.labels
            )
            for penalty in PENALTIES
        ]
        self.fit = max(
            fits, key=lambda fit: balanced_accuracy_score(validation.labels, fit.predict(held))
        )

    def measure(self, part: SplitArrays, episodes: dict[int, Episodes]) -> dict[int, Accuracy]:
        scores, results = self.fit.predict_proba(self._vectors(part)), {}
        for shots, drawn in episodes.items():
            columns = np.searchsorted(self.fit.classes_, drawn.classes(part.labels))
            among = scores[drawn.query[..., None], columns[:, None]]
            results[shots] = Accuracy.of(among.argmax(-1), drawn)
        return results

    def _vectors(self, part: SplitArrays) -> np.ndarray:
        """The last layer's, which is all that the papers' methods see."""
        return self.network.features(part, np.arange(len(part))).main.vectors
