"""The parts of manifold attention that PADA and MAtt share. Matrices arrive as logarithms."""

import torch
from torch import Tensor, nn

from padacli.geometry.functions import pairwise_distances, rectify_logarithms, upper_triangle
from padacli.models.frontend import uniform_weight

EIGENVALUE_FLOOR = 1e-4  # of every ReEig


def attention_map(queries: Tensor, keys: Tensor) -> Tensor:
    """Aᵢⱼ = softmax over j of 1 / (1 + log(1 + ‖log Qᵢ − log Kⱼ‖)): (..., windows, windows)."""
    return (1 + pairwise_distances(queries, keys).log1p()).reciprocal().softmax(-1)


def attend(weights: Tensor, values: Tensor) -> Tensor:
    """log Oᵢ = Σⱼ Aᵢⱼ log Vⱼ"""
    return (weights @ values.flatten(-2)).view_as(values)


class TangentClassifier(nn.Module):
    """ReEig, upper triangles of all windows, dropout, linear: (..., trials, windows, n, n) → logits."""

    def __init__(self, windows: int, size: int, n_classes: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.weight = uniform_weight(n_classes, windows * size * (size + 1) // 2)
        self.bias = nn.Parameter(torch.zeros(n_classes))

    def forward(self, logs: Tensor) -> Tensor:
        features = upper_triangle(rectify_logarithms(logs, EIGENVALUE_FLOOR)).flatten(-2)
        return self.dropout(features) @ self.weight.mT + self.bias.unsqueeze(-2)
