import torch
from hypothesis import given
from hypothesis import strategies as st

from padacli.models.convolution import convolve


@given(st.integers(1, 7), st.integers(1, 12), st.integers(1, 70), st.integers(8, 140), st.integers(0, 5))
def test_outputs_and_gradients_equal_torch(channels, maps, taps, samples, unused):
    torch.manual_seed(0)
    signals, filters = torch.randn(2, channels, samples), torch.randn(maps, channels, taps)
    length = samples + 2 * (taps // 2) - taps + 1 - unused
    weights, results = torch.randn(2, maps, length), []
    for kind in (torch.float32, torch.float64):  # float64 takes torch's own convolution
        inputs = [each.to(kind).requires_grad_() for each in (signals.clone(), filters.clone())]
        out = convolve(*inputs, taps // 2, length)
        results.append([each.float() for each in (out, *torch.autograd.grad((out * weights).sum(), inputs))])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-4)
