"""Every setting once: its type, its default and one line of help."""

from inspect import get_annotations
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

FEW_TRIALS = 32
EYE_CHANNELS = "eyes"


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    if value is None:
        return []
    return value if isinstance(value, list | tuple | dict) else [value]


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("the first number must be below the second")
    return pair


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(values))


def _parse_events(value: Any) -> Any:
    """'left=769,right=770+771' → {'left': ['769'], 'right': ['770', '771']}"""
    if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
        value = ",".join(value)
    if not isinstance(value, str):
        return value
    classes: dict[str, list[str]] = {}
    for entry in _split_commas(value):
        name, equals, markers = (part.strip() for part in entry.partition("="))
        classes.setdefault(name, []).extend(markers.split("+") if equals else [name])
    return classes


def _check_events(classes: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    if len(classes) < 2 or not all(classes):
        raise ValueError("give at least two classes, as in left=769,right=770")
    for name, markers in classes.items():
        if not "".join((name, *markers)).isprintable():
            raise ValueError("classes and markers cannot hold line breaks or other control characters")
        if not (markers and all(markers)):
            raise ValueError(f"class '{name}' needs its marker; `pada inspect` lists those in your recordings")
    return classes


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _for_every_task(value: Any) -> Any:
    return value if value is None or isinstance(value, dict) else {"*": value}


def _without_changes(value: Any) -> Any:
    return value if isinstance(value, dict) else {str(name): {} for name in _split_commas(value)}


AnyCase = BeforeValidator(_lower)
Commas = BeforeValidator(_split_commas)
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
Names = Annotated[tuple[str, ...], Commas]
Changes = Annotated[dict[str, Any], BeforeValidator(lambda changes: changes or {})]
Events = Annotated[dict[str, Names], BeforeValidator(_parse_events), AfterValidator(_check_events)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        defer_build=True,  # `pada --help` reads the descriptions and validates nothing
    )


def setting(default: Any, help: str) -> Any:
    return Field(default=default, description=help)


class SubjectOverrides(Section):
    bad_channels: Names = setting((), "Channels dropped for this subject.")
    ica_remove: Annotated[dict[str, Annotated[tuple[Whole, ...], Commas]] | None, BeforeValidator(_for_every_task)] = (
        setting(None, "Components removed instead of those found: a list, or a list per task.")
    )


class PreprocessSettings(Section):
    pattern: str | None = setting(
        None,
        "How paths name their parts, as {subject}/day{session}/*_{run}.cnt; also {task}. Unset: recognised.",
    )
    manifest: Path | None = setting(
        None,
        "Instead of a pattern, a table with columns path and subject, and optionally session, run and task.",
    )
    exclude: Names = setting((), "Subjects, or paths with * wildcards, to leave out.")
    cnt_bits: Annotated[Literal["16", "32"] | None, BeforeValidator(lambda bits: bits and str(bits))] = setting(
        None, "16 or 32: sample width of Neuroscan .cnt files. Unset: settled from each file's data."
    )
    events: Events | None = setting(
        None, "Classes and their markers, as left=769,right=770; join markers with +. Unset: recognised."
    )
    tasks: dict[str, Events] | None = setting(
        None, "Instead of events, several tasks, as {hands: {left: 1, right: 2}, feet: {left: 3, right: 4}}."
    )
    drop_marked: Names = setting((), "Markers that disqualify the next trial, such as 1023.")
    channels: Names = setting(
        (), f"Channels to keep, in this order; {EYE_CHANNELS} for the eye and frontal ones. Unset: all scalp channels."
    )
    central_channels: Count | None = setting(None, "Keep only this many channels, those nearest to C3 and C4.")
    eye_channels: Names = setting((), "Eye channels whose names do not say so.")
    reference: Names = setting((), "average, or channels such as M1,M2. Unset: as recorded.")
    notch: Annotated[tuple[Positive, ...], Commas] = setting((), "Mains frequencies to remove, in Hz.")
    band: Annotated[tuple[NotNegative, Positive], Commas, AfterValidator(_rising)] = setting(
        (0.5, 45.0), "Pass band in Hz; a lower edge of 0 gives a low-pass."
    )
    window: Annotated[tuple[float, float], Commas, AfterValidator(_rising)] | None = setting(
        None, "Trial in seconds from the cue. Unset: 0,4, a public set's shorter trial, or all of a cut one."
    )
    sfreq: Positive = setting(250.0, "Sampling rate of the output in Hz.")
    ica: bool = setting(True, "Remove eye movement with ICA.")
    ica_components: Annotated[int, Field(ge=2)] = setting(20, "Most components that ICA separates.")
    ica_threshold: Annotated[float, Field(gt=0, le=1)] = setting(
        0.6, "Correlation with an eye signal from which a component is removed."
    )
    ica_most_removed: Count = setting(2, "Most components removed.")
    split: Annotated[Literal["random", "session", "run", "chronological", "kfold"] | None, AnyCase] = setting(
        None,
        "random, session, run, chronological or kfold. Unset: random, unless test sessions or runs are named.",
    )
    test_share: Annotated[float, Field(gt=0, lt=1)] = setting(
        0.5, "Share of the trials held out by a random or chronological split."
    )
    test_sessions: Names = setting((), "Sessions held out. Unset: each subject's last.")
    test_runs: Names = setting((), "Runs held out. Unset: the last of each subject and task.")
    folds: Annotated[int, Field(ge=2)] = setting(5, "Folds of a kfold split.")
    train_trials: Annotated[int, Field(ge=2)] | None = setting(
        None, "Train on this many trials, balanced over classes."
    )
    shuffle_labels: bool = setting(False, "A control: give the trials each other's classes at random.")
    seed: Whole = setting(0, "Seed of the split and of ICA.")
    overrides: dict[str, SubjectOverrides] = setting(
        {}, "Per subject, as {S07: {bad_channels: [T7], ica_remove: [0, 3]}}."
    )

    @property
    def split_kind(self) -> str:
        return self.split or ("session" if self.test_sessions else "run" if self.test_runs else "random")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for first, second in (("pattern", "manifest"), ("events", "tasks")):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"give {first} or {second}, not both")
        if 0 < self.band[0] < 0.01 or self.band[1] < 1:
            raise ValueError("band is in Hz: it must start at 0 or from 0.01, and end from 1")
        if self.band[1] >= self.sfreq / 2:
            raise ValueError(f"band must end below half of sfreq ({self.sfreq / 2:g} Hz), not at {self.band[1]:g}")
        for kind, named in (("session", self.test_sessions), ("run", self.test_runs)):
            if named and self.split_kind != kind:
                raise ValueError(f"test {kind}s go with split '{kind}', not '{self.split_kind}'")
        return self


class TrainSettings(Section):
    """The recipe's fields are unset by default: the registry fills them for each model."""

    model: Annotated[str, AnyCase] = setting("pada", "Decoder; `pada models` lists them.")
    protocol: Annotated[Literal["subject", "loso", "pooled", "cohort"], AnyCase] = setting(
        "subject",
        "subject: each on their own trials. loso: on all the others. pooled: one model on everyone. "
        "cohort: pretrained on others, then calibrated.",
    )
    groups: Annotated[int, Field(ge=2)] = setting(5, "Groups of subjects that the cohort protocol holds out in turn.")
    base: Path | None = setting(None, "Instead of training, calibrate this pooled run's model to each subject.")
    calibration: NotNegative | None = setting(
        None, "How far calibration may move a trial's log-odds, as a variance; 0 only centres them."
    )
    seeds: Annotated[tuple[Whole, ...], Commas, Field(min_length=1), AfterValidator(_distinct)] = setting(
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
    input_filter: bool | None = setting(None, "Limit the input to the band that the training trials occupy. Unset: on.")
    decimate: bool | None = setting(None, "Lower the filtered input's rate to what its band needs.")
    whiten: bool | None = setting(None, "Whiten each subject by their mean training covariance.")
    mirror: Annotated[Literal["always", "few", "never"] | None, AnyCase] = setting(
        None, f"Also learn from trials with left and right swapped: always, never, or with few (up to {FEW_TRIALS})."
    )

    @property
    def pretrains(self) -> bool:
        return self.protocol in ("pooled", "cohort")

    @property
    def run_name(self) -> str:
        suffix = "calibrated" if self.base else self.protocol
        return self.model if suffix == "subject" else f"{self.model}-{suffix}"


class FrontEndSizes(Section):
    spatial_maps: Count = setting(22, "Outputs of the spatial convolution.")
    temporal_maps: Count = setting(20, "Outputs of the temporal convolution.")
    kernel: Count = setting(12, "Samples in the temporal kernel.")
    windows: Count


class AttentionSizes(FrontEndSizes):
    attention_size: Count = setting(18, "Size of the query, key and value matrices.")

    @model_validator(mode="after")
    def _projection_shrinks(self) -> Self:
        if self.attention_size > self.temporal_maps:
            raise ValueError(f"attention_size cannot exceed temporal_maps ({self.temporal_maps})")
        return self


class PadaSettings(AttentionSizes):
    windows: Count = setting(5, "Time windows, overlapping by half.")
    ridge: Positive = setting(0.1, "Added to the diagonal of each covariance, as a share of its trace.")
    dispersion: Positive = setting(0.1, "Spread of the log-eigenvalues after Riemannian batch normalisation.")
    amplifier: bool = setting(True, "Ablation: the learnable amplifier.")
    stream1: bool = setting(True, "Ablation: direct attention.")
    stream2: bool = setting(True, "Ablation: perturbed attention, subtracted from stream 1.")
    sepm: bool = setting(True, "Ablation: dropout in the tangent space.")
    amplifier_start: Positive = setting(0.7, "Initial gain of the amplifier.")
    perturbation: Annotated[Literal["mixed", "scale", "noise"], AnyCase] = setting("mixed", "mixed, scale or noise.")
    perturbation_scale: Positive = setting(0.9, "α, which scales each matrix's offset from the batch mean.")
    perturbation_noise: NotNegative = setting(0.02, "β₀, the initial deviation of the added noise.")
    perturbation_floor: Share = setting(0.1, "Share of β₀ below which the noise is not annealed.")
    lambda_offset: float = setting(0.2, "Initial weight of stream 2.")
    dropout: Share = setting(0.1, "Dropout probability of SEPM.")

    @model_validator(mode="after")
    def _streams_in_order(self) -> Self:
        if self.stream2 and not self.stream1:
            raise ValueError("stream2 is subtracted from stream1; set stream2=false too")
        return self


class PadaPlusSettings(FrontEndSizes):
    windows: Count = setting(7, "Time windows, overlapping by half.")
    ridge: Positive = setting(0.005, "Added to the diagonal of each covariance, as a share of the trial's power.")
    dropout: Share = setting(0.3, "Dropout probability of the covariance features.")
    attention: bool = setting(True, "Ablation: attention over the windows.")
    covariances: bool = setting(True, "Ablation: the covariance network.")
    envelopes: bool = setting(True, "Ablation: the envelope network, which a pretrained model never has.")
    bands: Whole = setting(8, "Wavelets of the band-power network; 0 leaves it out.")

    @model_validator(mode="after")
    def _has_a_branch(self) -> Self:
        if not (self.covariances or self.bands):
            raise ValueError("without covariances, bands cannot be 0")
        return self


class MattSettings(AttentionSizes):
    windows: Count = setting(3, "Time windows, not overlapping.")
    ridge: Positive = setting(1e-5, "Added to the diagonal of each covariance, as a share of its trace.")


class NoiseSettings(Section):
    levels: Annotated[tuple[NotNegative, ...], Commas, Field(min_length=1), AfterValidator(_distinct)] = setting(
        (0.0, 0.2, 0.5), "Strengths; for added noise, in training deviations of each channel."
    )
    kind: Annotated[Names, AnyCase, Field(min_length=1), AfterValidator(_distinct)] = setting(
        ("white",), "One or more of white, in-band, pink, mains, blink, muscle, channel-loss and channel-shift."
    )
    mains: Positive = setting(50.0, "Frequency of the mains noise in Hz.")
    repeats: Count = setting(5, "Independent draws per level.")
    seed: Whole = setting(0, "Seed of the noise.")


class StudySettings(Section):
    models: Annotated[dict[str, Changes], BeforeValidator(_without_changes), Field(min_length=1)] = setting(
        {"pada": {}, "ts-lr": {}},
        "Decoders that `pada run` compares with the first; each may bring settings, as {atcnet: {epochs: 60}}.",
    )
    variants: dict[str, Changes] = setting({}, "Further runs by name, as {alpha: {band: [8, 13]}}.")
    vary: Names = setting((), "The models that get the variants. Unset: the first.")
    controls: bool = setting(False, "Repeat the first model with shuffled labels, the eyes alone, and before the cue.")


class Settings(Section):
    preprocess: PreprocessSettings = Field(default_factory=PreprocessSettings)
    train: TrainSettings = Field(default_factory=TrainSettings)
    pada: PadaSettings = Field(default_factory=PadaSettings)
    pada_plus: PadaPlusSettings = Field(default_factory=PadaPlusSettings)
    matt: MattSettings = Field(default_factory=MattSettings)
    noise: NoiseSettings = Field(default_factory=NoiseSettings)
    study: StudySettings = Field(default_factory=StudySettings)


SECTIONS: dict[str, type[Section]] = get_annotations(Settings)
