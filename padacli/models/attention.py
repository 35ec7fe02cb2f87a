"""The parts of manifold attention that PADA and MAtt share. Matrices arrive as logarithms."""

import torch
from torch import Tensor, nn

from padacli.geometry.functions import inner_products, pairwise_distances, rectify_logarithms, upper_triangle
from padacli.models.frontend import uniform_weight

EIGENVALUE_FLOOR = 1e-4  # of every ReEig


def attention_map(queries: Tensor, keys: Tensor) -> Tensor:
    """Aᵢⱼ = softmax over j of 1 / (1 + log(1 + ‖log Qᵢ − log Kⱼ‖)).

    Queries and keys (..., windows, n, n) give (..., windows, windows).
    """
    distances = pairwise_distances(queries, keys)
    scores = (1 + distances.log1p()).reciprocal()
    return scores.softmax(-1)


class Attend(nn.Module):
    """log Oᵢ = Σⱼ Aᵢⱼ log Vⱼ. A module, so that the report can watch its input."""

    def forward(self, weights: Tensor, values: Tensor) -> Tensor:
        """Weights (..., windows, windows) mix values (..., windows, n, n)."""
        return (weights @ values.flatten(-2)).view_as(values)


def tangent_features(logs: Tensor) -> Tensor:
    """ReEig, then the upper triangles of all windows: (..., trials, windows, n, n) → (..., trials, features)."""
    return upper_triangle(rectify_logarithms(logs, EIGENVALUE_FLOOR)).flatten(-2)


class TangentClassifier(nn.Module):
    """A linear layer on `tangent_features` that takes a model axis."""

    def __init__(self, windows: int, size: int, n_classes: int) -> None:
        super().__init__()
        self.weight = uniform_weight(n_classes, windows * size * (size + 1) // 2)
        self.bias = nn.Parameter(torch.zeros(n_classes))

    def forward(self, features: Tensor) -> Tensor:
        """(..., trials, features) → logits (..., trials, classes)."""
        return inner_products(features, self.weight) + self.bias.unsqueeze(-2)
