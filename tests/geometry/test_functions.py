import pytest
import torch

from padacli.geometry.functions import expm, logm, pairwise_distances, rectify_logarithms
from padacli.geometry.layers import congruence, orthonormalise, tangent_part
from tests.geometry.test_eigensolver import with_spectrum

SPECTRA = {"distinct": [0.2, 0.7, 1, 3], "tied": [0.5, 0.5, 2, 2], "identity": [1] * 4, "near": [1, 1.004, 1.02, 1.1]}
FUNCTIONS = {
    "log": logm,
    "exp": expm,
    "floored log": lambda s: logm(s, floor=0.6),
    "rectified": lambda s: rectify_logarithms(-s, floor=0.1),
}


def gradient(function, matrices):
    matrices = matrices.clone().requires_grad_()
    weights = torch.randn(matrices.shape, dtype=torch.float64, generator=torch.manual_seed(1))
    return torch.autograd.grad((function(matrices) * weights).sum(), matrices)[0]


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradient_is_exact_and_finite_at_ties(name, spectrum):
    function, matrices = FUNCTIONS[name], with_spectrum(SPECTRA[spectrum], count=2)
    assert torch.autograd.gradcheck(lambda s: function((s + s.mT) / 2), matrices.clone().requires_grad_())
    torch.testing.assert_close(
        gradient(function, matrices.float()).double(), gradient(function, matrices), rtol=1e-4, atol=1e-4
    )


def test_ties_are_judged_per_pair_not_by_the_batch():
    scales = torch.tensor([1e-12, 1.0, 1e12], dtype=torch.float64)[:, None, None]
    matrices = with_spectrum([0.01, 0.011, 1, 2], count=3)
    found = gradient(logm, (matrices * scales).float()) * scales
    torch.testing.assert_close(found, gradient(logm, matrices), rtol=1e-3, atol=1e-3)


def test_exp_agrees_with_torch_and_log_undoes_it():
    logs = with_spectrum(torch.linspace(-3, 2, 18)).float()
    torch.testing.assert_close(expm(logs), torch.linalg.matrix_exp(logs), rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(logm(expm(logs)), logs, rtol=0, atol=2e-4)


def test_log_of_a_singular_matrix_is_finite():
    matrices = with_spectrum([1, 1, 0, 0]).float()
    assert logm(matrices).isfinite().all() and gradient(logm, matrices).isfinite().all()


@pytest.mark.parametrize("spectrum", [[-1, 0, 1], [-12, -3, 1], [-8, -8, -8]])
def test_rectifying_logarithms_equals_the_long_way(spectrum):
    logs = with_spectrum(spectrum)
    torch.testing.assert_close(rectify_logarithms(logs, 1e-4), logm(expm(logs), 1e-4))


def test_distances_and_congruence_equal_their_definitions():
    a, b = with_spectrum([1, 2, 3], 6).view(2, 3, 3, 3), with_spectrum([1, 4, 5], 6, seed=1).view(2, 3, 3, 3)
    torch.testing.assert_close(pairwise_distances(a, b), torch.linalg.matrix_norm(a[:, :, None] - b[:, None]))
    weight = b[0, 0, :, :2]
    torch.testing.assert_close(congruence(a, weight), weight.T @ a @ weight)


def test_retraction_and_tangent_projection():
    torch.manual_seed(0)
    weight = orthonormalise(torch.randn(2, 20, 18))
    torch.testing.assert_close(weight.mT @ weight, torch.eye(18).expand(2, -1, -1))
    torch.testing.assert_close(orthonormalise(weight), weight)
    overlap = weight.mT @ tangent_part(weight, torch.randn(2, 20, 18))
    torch.testing.assert_close(overlap, -overlap.mT)
