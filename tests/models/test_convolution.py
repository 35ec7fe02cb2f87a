import torch
from hypothesis import given
from hypothesis import strategies as st

from padacli.models.convolution import convolve


@given(st.integers(1, 7), st.integers(1, 12), st.integers(1, 70), st.integers(8, 240), st.integers(1, 6))
def test_outputs_and_gradients_equal_torch(channels, maps, taps, samples, segments):
    torch.manual_seed(0)
    signals, offsets, filters = (
        torch.randn(2, 3, channels, samples),
        torch.randn(2, channels),
        torch.randn(2, maps, channels, taps),
    )
    length = (samples + 2 * (taps // 2) - taps + 1) // segments
    weights, results = torch.randn(2, 3, segments, maps, length), []
    for kind in (torch.float32, torch.float64):  # float64 takes torch's own convolution
        inputs = [each.to(kind, copy=True).requires_grad_() for each in (signals, offsets, filters)]
        out = convolve(*inputs, taps // 2, segments, length)
        results.append([each.float() for each in (out, *torch.autograd.grad((out * weights).sum(), inputs[::2]))])
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-3)
    plain = torch.conv1d(signals[1] - offsets[1, :, None], filters[1], padding=taps // 2)
    torch.testing.assert_close(
        results[0][0][1, :, -1], plain[..., (segments - 1) * length :][..., :length], rtol=1e-4, atol=1e-3
    )
