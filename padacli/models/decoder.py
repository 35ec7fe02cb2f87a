"""A model with all that stands before and after it: trials in, class probabilities out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from padacli.errors import PadaError
from padacli.models.attention import TangentClassifier
from padacli.models.input_filter import band_limit, decimated_length
from padacli.models.mirror import Mirror
from padacli.models.network import Estimator, InputShape
from padacli.models.registry import find_handling, find_model
from padacli.models.whitening import flat_channels, mean_covariance, rebuild, sensor_noise, whiten
from padacli.settings import Settings
from padacli.storage.run import BaseRecord, ModelRecord

Arrays = dict[str, np.ndarray]

_BATCH = 64
_TRIALS_PER_LOSS = 12
_WEIGHTED = (TangentClassifier, nn.Linear, nn.Conv1d, nn.Conv2d)


class Decoder:
    def __init__(self, shape: InputShape, settings: Settings) -> None:
        self.shape, self.handling = shape, find_handling(settings.train)
        self.length = shape.n_samples
        if self.handling.input_filter and self.handling.decimate:
            self.length = decimated_length(shape.n_samples, shape.sfreq, shape.band)
            shape = replace(shape, n_samples=self.length, sfreq=shape.sfreq * self.length / shape.n_samples)
        self.model = find_model(settings.train.model).build(shape, settings)
        self.mirror: Mirror | None = None
        self.personal: Arrays = {}  # the subject's covariance, calibration's weight and bias, and the tilts

    @classmethod
    def stored(cls, record: BaseRecord | ModelRecord, arrays: dict[str, Arrays], settings: Settings) -> Self:
        sizes, (low, high) = (len(record.input_channels), record.n_samples, len(record.classes)), record.input_band
        (decoder := cls(InputShape(*sizes, record.sfreq, (low, high)), settings)).load(arrays)
        return decoder

    def attune(self, trials: np.ndarray) -> None:
        """To the subject whose training trials these are. It needs no labels."""
        self.personal = {"covariance": mean_covariance(self.filter(trials))} if self.handling.whiten else {}

    def filter(self, trials: np.ndarray) -> np.ndarray:
        sfreq, band = self.shape.sfreq, self.shape.band
        return band_limit(trials, sfreq, band, self.length) if self.handling.input_filter else trials

    def prepare(self, trials: np.ndarray) -> np.ndarray:
        """What the model receives."""
        return self._prepare(trials)[0]

    def learn_channel_losses(self, trials: np.ndarray) -> None:
        """A rebuilt channel lacks its own power, which tilts the scores. Measure each one's tilt, to take it back."""
        if self.handling.whiten:
            few = trials[:: math.ceil(len(trials) / _TRIALS_PER_LOSS)]
            kept = 1 - np.eye(self.shape.n_channels, dtype=few.dtype)[..., None]
            usual = self._final_scores(self.prepare(few)).mean(0)
            self.personal["tilts"] = np.array([self._final_scores(self.prepare(few * k)).mean(0) - usual for k in kept])

    def probabilities(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples), z-scored float32 → (trials, classes)"""
        prepared, flat = self._prepare(trials)
        scores = self._final_scores(prepared)
        if flat is not None and "tilts" in self.personal:
            scores = scores - flat @ self.personal["tilts"]
        result = torch.from_numpy(scores).double().softmax(-1).numpy()
        if not np.isfinite(result).all():
            raise PadaError("the model's output is not finite; check the trials for extreme values")
        return result

    def evidence(self, prepared: np.ndarray) -> list[np.ndarray]:
        """What calibration weighs, in blocks of (trials, values): the model's scores, then its last features."""
        scores, features = zip(*map(self.scores_and_features, self._views(prepared)), strict=True)
        if self.mirror is None:
            return [scores[0], features[0]]
        # What both hemispheres share says nothing of left against right.
        shared = [features[0] + features[1]] if self.shape.n_classes > 2 else []
        return [self._averaged(scores), features[0] - features[1], *shared]

    def scores(self, prepared: np.ndarray) -> np.ndarray:
        if isinstance(self.model, Estimator):
            return self.model.logits(prepared)
        with torch.inference_mode():
            return logits(self.model, torch.from_numpy(prepared)).numpy()

    def scores_and_features(self, prepared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The features are what the last layer with weights receives."""
        if isinstance(self.model, Estimator):
            return self.model.logits(prepared), self.model.features(prepared)
        scores, features = watching(self.model, _WEIGHTED, lambda: self.scores(prepared))
        return scores, scores if features is None else features.reshape(len(prepared), -1)

    def arrays(self) -> dict[str, Arrays]:
        """All that it has learnt, by group."""
        if isinstance(self.model, Estimator):
            weights = self.model.arrays
        else:
            weights = {name: value.numpy() for name, value in self.model.state_dict().items()}
        return {"weights": weights, "mirror": self.mirror._asdict() if self.mirror else {}, "personal": self.personal}

    def load(self, arrays: dict[str, Arrays]) -> None:
        self.mirror, self.personal = Mirror(**arrays["mirror"]) if arrays["mirror"] else None, arrays["personal"]
        if isinstance(self.model, Estimator):
            self.model.arrays = arrays["weights"]
        else:
            self.model.load_state_dict({name: torch.from_numpy(value) for name, value in arrays["weights"].items()})

    def _prepare(self, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        trials = self.filter(trials)
        if (covariance := self.personal.get("covariance")) is None:
            return trials, None
        trials = rebuild(trials, covariance, flat := flat_channels(trials, covariance))
        return whiten(trials, covariance, sensor_noise(trials, covariance)), flat

    def _final_scores(self, prepared: np.ndarray) -> np.ndarray:
        if "weight" in self.personal:
            return np.hstack(self.evidence(prepared)) @ self.personal["weight"].T + self.personal["bias"]
        return self._averaged([self.scores(view) for view in self._views(prepared)])

    def _views(self, prepared: np.ndarray) -> list[np.ndarray]:
        """A model that learnt from mirrored trials is asked about each trial and its mirror image."""
        return [prepared, prepared[:, self.mirror.channels]] if self.mirror else [prepared]

    def _averaged(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        return (scores[0] + scores[1][:, self.mirror.classes]) / 2 if self.mirror else scores[0]


def logits(network: nn.Module, trials: Tensor) -> Tensor:
    """With batch statistics, dropout and perturbation off, so that no trial affects another."""
    if network.training:
        network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in trials.split(_BATCH, dim=-3)], dim=-2)


def watching(
    network: nn.Module, kinds: tuple[type, ...], work: Callable[[], np.ndarray]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The result of `work`, and what the last layer of these kinds received in each of the network's calls."""
    latest: list[Tensor] = []
    kept: list[Tensor] = []
    heads = getattr(network, "final_layer", None)  # braindecode's ATCNet has one per window
    within = heads if isinstance(heads, nn.ModuleList) else network
    layers = [layer for layer in within.modules() if isinstance(layer, kinds)]
    hooks = [layer.register_forward_pre_hook(lambda _, inputs: latest.append(inputs[0])) for layer in layers]

    def keep_last(*_: object) -> None:
        kept.extend([torch.cat(latest, -1)] if within is heads and latest else latest[-1:])
        latest.clear()

    hooks.append(network.register_forward_hook(keep_last))
    try:
        result = work()
    finally:
        for hook in hooks:
            hook.remove()
    return result, torch.cat(kept).numpy() if kept else None
