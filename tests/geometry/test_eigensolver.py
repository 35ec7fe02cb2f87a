import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from padacli.geometry.spectra import LaneSpectrum


def eigh(matrices):
    spectrum = LaneSpectrum(matrices)
    vectors = torch.from_numpy(spectrum.bases).permute(0, 3, 2, 1).flatten(0, 1)
    return spectrum.values, vectors[: matrices[..., 0, 0].numel()].view(matrices.shape)


def with_spectrum(values, count=40, seed=0):
    values = torch.as_tensor(values, dtype=torch.float64)
    draws = torch.randn(count, len(values), len(values), dtype=torch.float64, generator=torch.manual_seed(seed))
    basis = torch.linalg.qr(draws).Q
    return (basis * values) @ basis.mT


def assert_matches_float64(matrices):
    matrices = ((matrices + matrices.mT) / 2).float()
    values, vectors = (each.double() for each in eigh(matrices))
    exact = torch.linalg.eigvalsh(matrices.double())
    tolerance = 5e-6 * exact.abs().amax(-1, keepdim=True)
    assert ((values.sort().values - exact).abs() <= tolerance).all()
    assert (((vectors * values.unsqueeze(-2)) @ vectors.mT - matrices).abs() <= tolerance.unsqueeze(-1)).all()
    assert (vectors.mT @ vectors - torch.eye(matrices.shape[-1])).abs().max() < 5e-6


HARD = {
    "identity": torch.eye(18).repeat(3, 1, 1),
    "zero": torch.zeros(3, 18, 18),
    "diagonal": torch.diag(torch.arange(20.0))[None],
    "rotated identity": with_spectrum([1] * 20),
    "tied": with_spectrum([1] * 9 + [2] * 9),
    "nearly tied": with_spectrum(1 + 1e-6 * torch.arange(18.0)),
    "rank one": with_spectrum([1] + [0] * 19),
    "rank deficient": with_spectrum([3, 2, 1] + [0] * 17),
    "twelve decades": with_spectrum(torch.logspace(-12, 0, 20)),
    "indefinite": with_spectrum(torch.linspace(-1, 1, 19)),
    "tiny": with_spectrum(torch.linspace(1, 2, 18)) * 1e-30,
    "huge": with_spectrum(torch.linspace(1, 2, 18)) * 1e30,
    "scales mixed in a batch": with_spectrum(torch.linspace(1, 2, 18)) * torch.logspace(-25, 25, 40)[:, None, None],
    "graded rows": with_spectrum(torch.linspace(1, 2, 18)) * torch.outer(*[torch.logspace(-8, 0, 18)] * 2),
    "blocks": torch.block_diag(*with_spectrum([1, 2, 5], count=6))[None],
    "zero diagonal": (torch.diag(torch.ones(19), 1) + torch.diag(torch.ones(19), -1))[None],
    "wilkinson": (torch.diag(torch.arange(-10.0, 11).abs()) + 2 * torch.diag(torch.ones(20), 1))[None],
}


@pytest.mark.parametrize("kind", HARD)
def test_hard_matrices(kind):
    assert_matches_float64(HARD[kind])


@given(st.lists(st.sampled_from([0, 1e-9, 1e-4, 1, 1, 1.0001, -1, 50]), min_size=1, max_size=40), st.integers(1, 70))
def test_any_size_batch_and_spectrum(values, count):
    assert_matches_float64(with_spectrum(values, count))


def test_a_matrix_is_untouched_by_its_neighbours():
    matrices = with_spectrum(torch.linspace(1, 9, 18)).float()
    alone = eigh(matrices[7])
    matrices[6], matrices[8], matrices[9] = torch.nan, 0, HARD["twelve decades"][0, :18, :18]
    values, vectors = eigh(matrices)
    assert torch.equal(values[7], alone[0]) and torch.equal(vectors[7], alone[1])
    assert values[6].isnan().any()
