"""Looking inside a fitted decoder. Each function takes trials as the decoder's first step does."""

import numpy as np
import torch

from padacli.decoder import Decoder
from padacli.models.attention import Attend
from padacli.models.frontend import FrontEnd
from padacli.models.inference import layer_inputs, logits_and_features
from padacli.models.network import Estimator
from padacli.signals.trials import Trials
from padacli.steps.classifier import Classifier
from padacli.steps.input_filter import InputFilter


def features(decoder: Decoder, trials: Trials) -> np.ndarray:
    """(trials, features): what the last layer with weights receives."""
    received = decoder.before(Classifier).transform(trials)
    return logits_and_features(decoder.step(Classifier).model, received.X)[1]


def attention(decoder: Decoder, trials: Trials) -> np.ndarray | None:
    """(trials, windows, windows), for a model with manifold attention."""
    model = decoder.step(Classifier).model
    if isinstance(model, Estimator):
        return None
    received = decoder.before(Classifier).transform(trials)
    return layer_inputs(model, [model], (Attend,), received.X)[1]


def spatial_patterns(decoder: Decoder, training_trials: Trials) -> np.ndarray | None:
    """(filters, channels of the input filter), the filter that the next layer weighs most first.

    A filter's weights also cancel noise, so they do not show where its source lies. Its covariance
    with each channel does (Haufe et al., 2014).
    """
    model = decoder.step(Classifier).model
    layers = () if isinstance(model, Estimator) else model.modules()
    front_end = next((layer for layer in layers if isinstance(layer, FrontEnd)), None)
    if front_end is None:
        return None
    with torch.no_grad():
        influence = front_end.temporal.square().sum((0, 2)).sqrt() * front_end.spatial_gain.abs()
        filters = front_end.spatial[influence.argsort(descending=True)].numpy()
    filtered = decoder.step(InputFilter).transform(decoder.before(InputFilter).transform(training_trials))
    received = decoder.after(InputFilter).before(Classifier).transform(filtered)
    count = len(received.channels)
    return filters @ np.cov(np.hstack(list(received.X)), np.hstack(list(filtered.X)))[:count, count:]
