"""How a model is trained and what stands around it, where the user's `train` settings leave that open."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """See the fields of the same names in `TrainSettings`."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    anneal: bool = False
    restart_period: int = 0
    recombine: int = 0
    validation_share: float = 0.0
    patience: int = 0
    training_noise: float = 0.0
    piece: float = 0.0


@dataclass(frozen=True)
class Handling:
    """What is done around a model of any kind. See the fields of the same names in `TrainSettings`."""

    input_filter: bool = True
    decimate: bool = False
    whiten: bool = False
    mirror: str = "never"
    calibration: float = 1.5
    class_weights: bool = True
    input_band: list[float] | None = None
    input_window: list[float] | None = None


# Every model's changes to its recipe and handling when it is pretrained on many subjects.
PRETRAINING = {
    "whiten": True,
    "mirror": "always",
    "epochs": 20,
    "batch_size": 64,
    "anneal": True,
    "restart_period": 0,
    "recombine": 4,
    "training_noise": 0.5,
    "validation_share": 0.0,
}
