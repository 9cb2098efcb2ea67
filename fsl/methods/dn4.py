import torch
from torch import Tensor
from torch.nn import functional

from fsl.methods.base import Method, State, unit

NEIGHBOURS = 3


class LocalMethod(Method):
    """A method that compares the R cells of feature maps, not whole photos."""

    def recentre(self, tokens: Tensor) -> None:
        self.centre[: self.space.channels] = unit(tokens[:, 1:]).mean((0, 1))

    def embed(self, tokens: Tensor) -> Tensor:
        """[N, R, C]."""
        return unit(unit(tokens[:, 1:]) - self.centre[: self.space.channels])


class Dn4(LocalMethod):
    """Each query cell finds its nearest among all cells of a class's photos.

    Li et al. 2019, Revisiting Local Descriptor based Image-to-Class Measure.
    """

    def fit(self, support: Tensor, labels: Tensor) -> State:
        members = functional.one_hot(labels).T.bool()
        return {str(way): support[:, rows].flatten(1, 2) for way, rows in enumerate(members)}

    def compare(self, state: State, queries: Tensor) -> Tensor:
        scores = []
        for way in range(len(state)):
            cells = state[str(way)]
            likeness = queries.flatten(1, 2) @ cells.mT
            nearest = likeness.topk(min(NEIGHBOURS, cells.shape[1])).values.sum(-1)
            scores.append(nearest.unflatten(1, (-1, self.space.grid**2)).sum(-1))
        return torch.stack(scores, -1)
