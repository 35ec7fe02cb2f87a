"""Settings of `pada preprocess`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from padacli.settings.fields import (
    AnyCase,
    Commas,
    Count,
    Names,
    NotNegative,
    Positive,
    Section,
    Whole,
    rising,
    setting,
)
from padacli.settings.reading import ReadingSettings

EYE_CHANNELS = "eyes"


def _for_every_task(value: Any) -> Any:
    return value if value is None or isinstance(value, dict) else {"*": value}


def _open_ends(value: Any) -> Any:
    """MNE writes None for the trial's own start or end."""
    ends = value.strip("() ").split(",") if isinstance(value, str) else value
    if not isinstance(ends, list | tuple):
        return ends
    return [None if str(end).strip().lower() in ("", "none", "null") else end for end in ends]


def _of_eeg(value: Any) -> Any:
    """MNE writes {eeg: 150e-6}."""
    return value["eeg"] if isinstance(value, dict) and list(value) == ["eeg"] else value


class SubjectOverrides(Section):
    bad_channels: Names = setting((), "Channels dropped for this subject.")
    ica_remove: Annotated[dict[str, Annotated[tuple[Whole, ...], Commas]] | None, BeforeValidator(_for_every_task)] = (
        setting(None, "Components removed instead of those found: a list, or a list per task.")
    )


class PreprocessSettings(ReadingSettings):
    channels: Names = setting(
        (), f"Channels to keep, in this order; {EYE_CHANNELS} for the eye and frontal ones. Unset: all scalp channels."
    )
    central_channels: Count | None = setting(None, "Keep only this many channels, those nearest to C3 and C4.")
    eye_channels: Names = setting((), "Eye channels whose names do not say so.")
    reference: Names = setting((), "average, or channels such as M1,M2. Unset: as recorded.")
    notch: Annotated[tuple[Positive, ...], Commas] = setting((), "Frequencies that a notch filter removes, in Hz.")
    remove_mains: bool = setting(True, "Find hum at 50 or 60 Hz and their harmonics in each trial, and subtract it.")
    repair: bool = setting(
        True, "Fill dead, noisy, popping, bridged and missing channels, and bring other units into line."
    )
    extrapolate: bool = setting(True, "Continue trials that come cut past their ends, so that they filter well.")
    baseline: Annotated[tuple[float | None, float | None] | None, BeforeValidator(_open_ends)] = setting(
        None, "Subtract each trial's mean over START,END, in seconds inside the window; None is its edge."
    )
    reject: Annotated[Positive | None, BeforeValidator(_of_eeg)] = setting(
        None, "Drop training trials, and mark test trials, above this peak-to-peak amplitude: 150e-6 for 150 µV in V."
    )
    band: Annotated[tuple[NotNegative, Positive], Commas, AfterValidator(rising)] = setting(
        (0.5, 45.0), "Pass band in Hz; a lower edge of 0 gives a low-pass."
    )
    window: Annotated[tuple[float, float], Commas, AfterValidator(rising)] | None = setting(
        None, "Trial in seconds from the cue. Unset: 0,4, a public set's shorter trial, or all of a cut one."
    )
    sfreq: Annotated[float, Field(gt=0, le=20_000)] = setting(250.0, "Sampling rate of the output in Hz, up to 20,000.")
    ica: bool = setting(True, "Remove eye movement with ICA.")
    ica_components: Annotated[int, Field(ge=2)] = setting(20, "Most components that ICA separates.")
    ica_threshold: Annotated[float, Field(gt=0, le=1)] = setting(
        0.6, "Correlation with an eye signal from which a component is removed."
    )
    ica_most_removed: Count = setting(2, "Most components removed.")
    split: Annotated[
        Literal["random", "session", "run", "chronological", "kfold", "each-session", "none"] | None, AnyCase
    ] = setting(
        None,
        "random, session, run, chronological, kfold, each-session (left out in turn), or none (every trial trains). "
        "Unset: the test sessions or runs that are named; else "
        "random, or whole runs or blocks where trials overlap or classes lie in blocks.",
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
    most_train_trials: Annotated[int, Field(ge=2)] | None = setting(
        None, "For a learning curve: test only on what this many train_trials would leave."
    )
    shuffle_labels: bool = setting(False, "A control: give the trials each other's classes at random.")
    seed: Whole = setting(0, "Seed of the split and of ICA.")
    overrides: dict[str, SubjectOverrides] = setting(
        {}, "Per subject, as {S07: {bad_channels: [T7], ica_remove: [0, 3]}}."
    )

    @property
    def split_kind(self) -> str:
        """The split that was named, or else the one that the other settings imply."""
        return self.split or ("session" if self.test_sessions else "run" if self.test_runs else "random")

    def unused(self) -> dict[str, str]:
        """The settings of other splits, and of ICA if that is off."""
        unused = {}
        if self.split_kind != "kfold":
            unused["folds"] = "without --split kfold"
        if self.split_kind not in ("random", "chronological"):
            unused["test_share"] = f"with split {self.split_kind}"
        elif self.train_trials:
            unused["test_share"] = "with train_trials, as all other trials are tested"
        if not self.train_trials:
            unused["most_train_trials"] = "without train_trials"
        if not self.ica:
            unused |= dict.fromkeys(("ica_components", "ica_threshold", "ica_most_removed"), "without ICA")
        return unused

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if 0 < self.band[0] < 0.01 or self.band[1] < 1:
            raise ValueError("band is in Hz: it must start at 0 or from 0.01, and end from 1")
        if self.band[1] >= self.sfreq / 2:
            raise ValueError(f"band must end below half of sfreq ({self.sfreq / 2:g} Hz), not at {self.band[1]:g}")
        if self.trial_every and self.window and self.window[1] > self.trial_every:
            raise ValueError("window must end within trial_every, or a label's last trial would run into the next")
        for kind, named in (("session", self.test_sessions), ("run", self.test_runs)):
            if named and self.split_kind != kind:
                raise ValueError(f"test {kind}s go with split '{kind}', not '{self.split_kind}'")
        return self
