"""Settings of `pada train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from padacli.settings.fields import (
    AnyCase,
    Commas,
    Count,
    Names,
    NotNegative,
    Positive,
    Section,
    Share,
    Whole,
    distinct,
    rising,
    setting,
)
from padacli.settings.model_names import label, normal_name

FEW_TRIALS = 32

_Span = Annotated[tuple[float, float], Commas, AfterValidator(rising)]
_Values = Annotated[list[Any], Commas, Field(min_length=1)]


class TrainSettings(Section):
    """The recipe's fields are unset by default: the registry fills them for each model."""

    model: Annotated[str, AfterValidator(normal_name)] = setting(
        "pada", "Decoder: one that `pada models` lists, any of braindecode's, or your own as FILE.py:NAME."
    )
    protocol: Annotated[str, AnyCase] = setting(
        "subject",
        "subject: each on their own trials. loso: on all the others. pooled: one model on everyone. "
        "cohort: pretrained on others, then calibrated.",
    )
    groups: Annotated[int, Field(ge=2)] = setting(5, "Groups of subjects that the cohort protocol holds out in turn.")
    base: Path | None = setting(
        None,
        "Instead of training, calibrate a model to each subject: imagery, a pooled run's, or their own earlier one.",
    )
    adapt: bool = setting(
        False, "Follow drift from the earlier trials, without their labels, wherever the model is used."
    )
    sites: Names = setting((), "Pretrain one model for any cap and classes, which reads these 10-05 sites.")
    calibration: NotNegative | None = setting(
        None, "How far calibration may move a trial's log-odds, as a variance; 0 only centres them."
    )
    seeds: Annotated[tuple[Whole, ...], Commas, Field(min_length=1), AfterValidator(distinct)] = setting(
        (0,), "One model is fitted per seed."
    )
    epochs: Count | None = setting(None, "Passes over the training trials. Unset: the model's recipe.")
    batch_size: Count | None = setting(None, "Most trials per step.")
    learning_rate: Positive | None = setting(None, "Of AdamW.")
    weight_decay: NotNegative | None = setting(None, "Of AdamW.")
    label_smoothing: Share | None = setting(None, "Of the cross-entropy loss.")
    anneal: bool | None = setting(None, "Lower the learning rate along a cosine.")
    restart_period: Whole | None = setting(None, "Epochs after which annealing restarts; 0 never.")
    recombine: Whole | None = setting(
        None, "Replace half of the trials by this many pieces of trials of their class; 0 never."
    )
    validation_share: Share | None = setting(
        None, "Share of the training trials kept aside to choose the epoch; 0 keeps the last epoch."
    )
    patience: Whole | None = setting(None, "Stop after this many epochs without a better validation loss; 0 never.")
    training_noise: NotNegative | None = setting(None, "Strongest in-band noise added in training, as a level.")
    piece: NotNegative | None = setting(
        None, "Cut each trial into pieces of this many seconds, and average the network's scores; 0 never."
    )
    class_weights: bool | None = setting(
        None, "Let all classes count alike where one has over 1.25 times the trials of another. Unset: on."
    )
    input_band: _Span | None = setting(None, "Give the model only this part of the dataset's band, in Hz.")
    input_window: _Span | None = setting(None, "Give the model only this part of each trial, in seconds from the cue.")
    input_filter: bool | None = setting(None, "Limit the input to the band that the training trials occupy. Unset: on.")
    decimate: bool | None = setting(None, "Lower the filtered input's rate to what its band needs.")
    whiten: bool | None = setting(None, "Whiten each subject by their mean training covariance.")
    mirror: Annotated[Literal["always", "few", "never"] | None, AnyCase] = setting(
        None, f"Also learn from trials with left and right swapped: always, never, or with few (up to {FEW_TRIALS})."
    )
    search: dict[str, _Values] = setting(
        {}, "Values to choose among by cross-validation on the training trials, as {learning_rate: [1e-3, 1e-2]}."
    )
    search_budget: Count | None = setting(None, "Most candidates that a model tries, drawn at random. Unset: all.")
    search_folds: Annotated[int, Field(ge=2)] = setting(5, "Most folds of a search.")
    search_keep: Annotated[float, Field(gt=0, le=1)] = setting(
        0.5, "Share of the candidates that go on after each fold, two at least; 1 drops none."
    )

    @property
    def label(self) -> str:
        """What tables and folders call the model."""
        return label(self.model)
