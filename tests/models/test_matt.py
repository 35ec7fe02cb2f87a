import torch
from torch.nn import functional

from padacli.models.matt import Matt
from padacli.models.network import InputShape
from padacli.settings.models import MattSettings
from tests import reference_pada as plain


def test_matt_equals_the_steps_of_its_paper():
    torch.manual_seed(0)
    model, trials = Matt(InputShape(22, 437, 4), MattSettings()), torch.randn(6, 22, 437)
    x = functional.batch_norm(model.front_end.spatial @ trials, None, None, training=True)
    x = functional.batch_norm(functional.conv1d(x, model.front_end.temporal, padding=6), None, None, training=True)
    spd = torch.stack([torch.stack([torch.cov(window) for window in trial.chunk(3, dim=1)]) for trial in x])
    spd = spd / spd.diagonal(dim1=2, dim2=3).sum(2)[..., None, None] + 1e-5 * torch.eye(20)
    to_query, to_key, to_value = model.projections.weight
    logs = torch.einsum(
        "bij,bjmn->bimn", plain.attention(spd, to_query, to_key), plain.log(to_value.T @ spd @ to_value)
    )
    features = plain.log(plain.re_eig(plain.exp(logs)))[:, :, *torch.triu_indices(18, 18)].flatten(1)
    torch.testing.assert_close(model(trials), features @ model.classifier.weight.T, rtol=1e-4, atol=1e-4)
