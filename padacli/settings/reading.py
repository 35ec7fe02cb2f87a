"""Settings for finding, reading and labelling recordings."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from padacli.settings.fields import AnyCase, Names, Positive, Section, setting, split_commas


def _parse_events(value: Any) -> Any:
    """'left=769,right=770+771' → {'left': ['769'], 'right': ['770', '771']}"""
    if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
        value = ",".join(value)
    if not isinstance(value, str):
        return value
    classes: dict[str, list[str]] = {}
    for entry in split_commas(value):
        name, equals, markers = entry.partition("=")
        classes.setdefault(name.strip(), []).extend(markers.split("+") if equals else [name])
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


def _parse_bits(value: Any) -> Any:
    """'0xFF' and '0b1111' as well as '255'."""
    if isinstance(value, str) and value.strip().lower().startswith(("0x", "0b")):
        return int(value, 0)
    return value


def _check_axes(axes: tuple[str, ...]) -> tuple[str, ...]:
    axes = tuple(axis.lower() for axis in axes)
    if axes and sorted(axes) not in (["channels", "samples"], ["channels", "samples", "trials"]):
        raise ValueError("name channels, samples and, if already cut, trials, in the order of the array's axes")
    return axes


Events = Annotated[dict[str, Names], BeforeValidator(_parse_events), AfterValidator(_check_events)]


class ReadingSettings(Section):
    """The part of the `preprocess` section that says how recordings are found, read and labelled."""

    pattern: str | None = setting(
        None,
        "How paths name their parts, as {subject}/day{session}/*_{run}.cnt; also {task}, {class}. Unset: recognised.",
    )
    manifest: Path | None = setting(
        None,
        "Instead of a pattern, a table with columns path and subject, and optionally session, run and task.",
    )
    exclude: Names = setting((), "Subjects, or paths with * wildcards, to leave out.")
    cnt_bits: Annotated[Literal["16", "32"] | None, BeforeValidator(lambda bits: bits and str(bits))] = setting(
        None, "16 or 32: sample width of Neuroscan .cnt files. Unset: settled from each file's data."
    )
    stream: str | None = setting(None, "Name or number of the EEG stream in an XDF file. Unset: the only one.")
    marker_channel: Names = setting((), "Channels that hold the markers, or none. Unset: recognised.")
    trigger_mask: Annotated[int, BeforeValidator(_parse_bits), Field(ge=1, lt=2**32)] | None = setting(
        None, "Bits of the marker channel that make up a code, as 255 or 0xFF. Unset: settled from the data."
    )
    recorded_sfreq: Annotated[float, Field(ge=1, le=1e6)] | None = setting(
        None, "Sampling rate in Hz of files that do not state it."
    )
    recorded_tmin: Annotated[float, Field(ge=-3600, le=3600)] | None = setting(
        None, "Seconds from the cue at which cut trials begin, in files that do not state it. Unset: 0."
    )
    channel_names: Names = setting((), "Names for channels or columns that a file only numbers; - leaves one out.")
    data_variable: str | None = setting(None, "Variable of a MATLAB or NumPy file that holds the EEG, as data.X.")
    label_variable: str | None = setting(
        None, "Variable with a class per trial, sample or onset, or none; events:2 is a second column."
    )
    onset_variable: str | None = setting(None, "Variable with the time of each cue; events:1 is a first column.")
    onset_unit: Annotated[Literal["samples", "seconds"] | None, AnyCase] = setting(
        None, "samples or seconds. Samples count from 1 in MATLAB files and from 0 in NumPy files."
    )
    axes: Annotated[Names, AfterValidator(_check_axes)] = setting(
        (), "Order of an array's axes, as samples,channels,trials. Unset: the only order that fits."
    )
    class_from: Annotated[Literal["file", "folder"] | None, AnyCase] = setting(
        None, "file or folder: each recording is of one class, which this name gives."
    )
    trial_every: Annotated[Positive, Field(ge=0.05, le=3600)] | None = setting(
        None, "Seconds between trials while a label on each row, or a file's class, lasts. Unset: one trial."
    )
    events: Events | None = setting(
        None, "Classes and their markers, as left=769,right=770; join markers with +. Unset: recognised."
    )
    tasks: dict[str, Events] | None = setting(
        None, "Instead of events, several tasks, as {hands: {left: 1, right: 2}, feet: {left: 3, right: 4}}."
    )
    drop_marked: Names = setting((), "Markers that disqualify the next trial, such as 1023.")
    most_lost: Annotated[float, Field(ge=0, le=1)] = setting(
        0.2, "Share of a subject's cues that may be lost, to gaps for instance, before the subject fails."
    )
    accept_terms: bool = setting(False, "Accept the licence of a public set that asks for this before a download.")

    @model_validator(mode="after")
    def _one_of_each_pair(self) -> Self:
        for first, second in (("pattern", "manifest"), ("events", "tasks"), ("class_from", "label_variable")):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"give {first} or {second}, not both")
        if self.onset_unit and not self.onset_variable:
            raise ValueError("onset_unit goes with onset_variable")
        return self
