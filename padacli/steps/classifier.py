"""The model itself: from trials to class scores."""

from collections.abc import Mapping
from copy import copy
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from padacli.errors import PadaError
from padacli.models.inference import logits, logits_and_features
from padacli.models.network import Estimator, InputShape
from padacli.models.registry import build_model, model_code, model_settings, restore_model_settings
from padacli.settings import Settings
from padacli.signals.mirror import Mirror
from padacli.signals.trials import Trials
from padacli.steps.step import Arrays, Scores, Step

if TYPE_CHECKING:
    from torch import nn


@dataclass(eq=False)
class Classifier(Step):
    group: ClassVar[str] = "weights"

    settings: Settings
    mirror: Mirror | None = None  # if it learns from mirror images too, and so is asked about both views
    gives_features: bool = False
    shape: InputShape = field(init=False)
    model: "nn.Module | Estimator" = field(init=False)

    def fit(self, data: Trials) -> Self:
        """Build the model, and fit one that has no epochs. A network is then trained by `training.loop`."""
        _, n_channels, n_samples = data.X.shape
        names = (tuple(data.classes), tuple(data.channels))
        self.shape = InputShape(n_channels, n_samples, len(data.classes), data.sfreq, data.band, *names)
        self.model = build_model(self.shape, self.settings)
        if isinstance(self.model, Estimator):
            self.model.fit(*(self.mirror.with_mirror_images(data.X, data.y) if self.mirror else (data.X, data.y)))
        return self

    def transform(self, data: Trials) -> Scores:
        """The logits and, if it `gives_features`, what the model's last layer receives."""
        if self.mirror is None:
            return Scores(*self._run(data.X), data)
        # Both views in one call, which for a single trial costs little more than one.
        both, features = self._run(np.concatenate([data.X, self.mirror.trials(data.X)]))
        own, opposite = np.split(both, 2)
        blocks = []
        for block in features:
            first, second = np.split(block, 2)
            blocks.append(first - second)
            if self.shape.n_classes > 2:  # what both hemispheres share says nothing of left against right
                blocks.append(first + second)
        return Scores((own + opposite[:, self.mirror.classes]) / 2, blocks, data)

    def giving_features(self) -> Self:
        """The same model, for a calibration to follow."""
        twin = copy(self)
        twin.gives_features = True
        return twin

    def state(self) -> tuple[dict[str, Any], dict[str, Arrays]]:
        """The model's settings and input shape, its weights, and the mirror."""
        if isinstance(self.model, Estimator):
            weights = self.model.arrays
        else:
            weights = {name: value.numpy() for name, value in self.model.state_dict().items()}
        settings = {
            "settings": model_settings(self.settings),
            "code": model_code(self.settings.train.model),
            "shape": asdict(self.shape),
            "gives_features": self.gives_features,
        }
        return settings, {"weights": weights, "mirror": self.mirror._asdict() if self.mirror else {}}

    @classmethod
    def from_state(cls, settings: Mapping[str, Any], arrays: Mapping[str, Arrays]) -> Self:
        """The inverse of `state`."""
        mirror = Mirror(**arrays["mirror"]) if arrays.get("mirror") else None
        step = cls(restore_model_settings(settings["settings"]), mirror, settings["gives_features"])
        name = step.settings.train.model
        if settings["code"] not in ("", model_code(name)):
            raise PadaError(
                f"the code of {name} has changed since it was trained; restore it, or train with --overwrite"
            )
        shape = settings["shape"]
        step.shape = InputShape(
            **shape | {name: tuple(shape.get(name, ())) for name in ("band", "classes", "channels")}
        )
        step.model = build_model(step.shape, step.settings)
        weights = arrays.get("weights", {})
        if isinstance(step.model, Estimator):
            step.model.arrays = weights
        else:
            import torch

            step.model.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
        return step

    def _run(self, X: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        if not self.gives_features:
            return logits(self.model, X), []
        scores, features = logits_and_features(self.model, X)
        return scores, [features]
