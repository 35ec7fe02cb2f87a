"""Looking inside a fitted decoder."""

import numpy as np
import torch

from padacli.models.attention import Attend
from padacli.models.decoder import Decoder, watching
from padacli.models.frontend import FrontEnd
from padacli.models.network import Estimator


def features(decoder: Decoder, trials: np.ndarray) -> np.ndarray:
    """(trials, features): what the last layer with weights receives."""
    return decoder.scores_and_features(decoder.prepare(trials))[1]


def attention(decoder: Decoder, trials: np.ndarray) -> np.ndarray | None:
    """(trials, windows, windows), for a decoder with manifold attention."""
    if isinstance(decoder.model, Estimator):
        return None
    return watching(decoder.model, (Attend,), lambda: decoder.scores(decoder.prepare(trials)))[1]


def spatial_patterns(decoder: Decoder, training_trials: np.ndarray) -> np.ndarray | None:
    """(filters, channels), the filter that the next layer weighs most first.

    A filter's weights also cancel noise, so they do not show where its source lies. Its covariance
    with each channel does (Haufe et al., 2014).
    """
    layers = () if isinstance(decoder.model, Estimator) else decoder.model.modules()
    if (front_end := next((layer for layer in layers if isinstance(layer, FrontEnd)), None)) is None:
        return None
    with torch.no_grad():
        influence = front_end.temporal.square().sum((0, 2)).sqrt() * front_end.spatial_gain.abs()
        filters = front_end.spatial[influence.argsort(descending=True)].numpy()
    received, channels = (np.hstack(list(step(training_trials))) for step in (decoder.prepare, decoder.filter))
    return filters @ np.cov(received, channels)[: len(received), len(received) :]
