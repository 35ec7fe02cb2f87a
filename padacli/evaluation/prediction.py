"""New recordings, with or without labels, through a run's decoders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from padacli.decoder import Decoder
from padacli.epoching.cues import run_prefix
from padacli.errors import PadaError, UsageError, concerning, listing, unknown
from padacli.evaluation.trained import OpenModel, TrainedModel
from padacli.evaluation.uncalibrated import uncalibrated_models
from padacli.names import matching
from padacli.recordings.cohort import Cohort, find_cohort
from padacli.recordings.markers import count_markers, describe_counts
from padacli.recordings.public_sets import classes_of_task
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.channels import channel_key
from padacli.signals.recording import Origin, Recording, Source
from padacli.signals.trials import Faults, Trials
from padacli.steps.epoching import Epoching
from padacli.storage import tables
from padacli.storage.run import ModelRecord, Run


@dataclass
class Predicted:
    rows: list[tables.Row] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # trials, by reason
    lost: set[str] = field(default_factory=set)  # channels, in any trial
    faults: dict[tuple[str, ...], Faults] = field(default_factory=dict)  # by subject, task and trial
    inputs: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)  # their keys
    settings: dict[str, Any] = field(default_factory=dict)


class Decoded(NamedTuple):
    trials: Trials  # as a dataset would hold them
    probabilities: np.ndarray  # (trials, classes)


def decode(
    models: Sequence[OpenModel],
    recording: Recording,
    cues: Sequence[str] = (),
    states: dict[OpenModel, Decoder] | None = None,
) -> list[Decoded]:
    """A recording through each model. `cues` are markers that start unlabelled trials.

    `states` carries adaptive models from one recording to the next.
    """
    states = {} if states is None else states
    epoched: dict[str, Trials] = {}  # a subject's folds and seeds mostly share their epochs
    decoded = []
    for model in models:
        epoching = replace(model.decoder.step(Epoching), cues=list(cues))
        if repr(epoching) not in epoched:
            epoched[repr(epoching)] = epoching.transform(recording)
        trials = epoched[repr(epoching)]
        probabilities = np.empty((0, len(trials.classes)))
        if len(trials):
            trials = model.decoder.preprocessing().after(Epoching).transform(trials)
            probabilities, states[model] = model.follow(states.get(model, model.from_dataset), trials)
        decoded.append(Decoded(trials, probabilities))
    return decoded


def why_no_trials(dropped: Counter[str], markers: Counter[str], cues_option: str) -> str:
    """For the user, from the reasons of the dropped trials and the markers that were met."""
    if dropped:
        return f"no trial to predict; all were dropped: {describe_counts(dropped)}"
    return (
        f"no trial to predict; name its cues with {cues_option}; the markers are {describe_counts(markers) or 'none'}"
    )


def predict(
    run: Run,
    raw: str,
    layout: PreprocessSettings,
    subject: str | None = None,
    task: str | None = None,
    cues: Sequence[str] = (),
) -> Predicted:
    """A row per trial and model. `layout` says only how to find and read the files, and which channels are bad."""
    records = list(run.records().values())
    if task and task not in [record.task for record in records]:
        raise UsageError(unknown("task", task, [record.task for record in records]))
    cohort = cohort_to_predict(raw, layout, subject)
    subject = subject or sole_owner(run, cohort)
    if layout.trigger_mask is None:  # or the same line could give other cues than in training
        layout = layout.model_copy(update={"trigger_mask": records[0].settings["preprocess"].get("trigger_mask")})
    predicted = Predicted(settings=records[0].settings)
    for name, sources in cohort.items():
        own = _records_of(run, records, subject or name)
        models = [TrainedModel(run, record) for record in own if task in (None, record.task)]
        bad = bad_channels_of(layout, [name, own[0].subject])
        _predict_subject(sources, layout, models, bad, cues, predicted)
    return predicted


def predict_uncalibrated(
    raw: str, layout: PreprocessSettings, subject: str | None = None, task: str | None = None, cues: Sequence[str] = ()
) -> Predicted:
    """The same with the shipped decoder, which meets each subject afresh. `layout` also names the classes."""
    predicted = Predicted()
    for name, sources in cohort_to_predict(raw, layout, subject).items():
        models = uncalibrated_models(subject or name, sources, layout, bool(cues))
        if task and task not in [model.task for model in models]:
            raise UsageError(unknown("task", task, [model.task for model in models]))
        models = [model for model in models if task in (None, model.task)]
        _predict_subject(sources, layout, models, bad_channels_of(layout, [name]), cues, predicted)
    return predicted


def cohort_to_predict(raw: str, layout: PreprocessSettings, subject: str | None) -> Cohort:
    """The sources in `raw`; where it holds several subjects and one is named, that one's."""
    cohort = find_cohort(raw, layout)
    if subject and len(cohort) > 1:
        cohort = {name: cohort[name] for name in matching(subject, cohort)}
        if not cohort:
            raise UsageError(f"{raw} holds several subjects and none is {subject}; point at that subject's files alone")
    return cohort


def sole_owner(run: Run, cohort: Cohort) -> str | None:
    """The subject of a run that is named after them, as `pada live --save` makes it, for one person's recordings."""
    name = run.folder.resolve().name
    is_own = len(cohort) == 1 and {record.subject for record in run.records().values()} == {name}
    return name if is_own else None


def bad_channels_of(layout: PreprocessSettings, names: list[str]) -> list[str]:
    """Those that the settings mark for a subject who goes by any of these names."""
    overrides = [each for typed, each in layout.overrides.items() if matching(typed, names)]
    return [channel for each in overrides for channel in each.bad_channels]


def _records_of(run: Run, records: list[ModelRecord], subject: str) -> list[ModelRecord]:
    known = dict.fromkeys(record.subject for record in records)
    chosen = matching(subject, known)
    if len(chosen) != 1:
        raise UsageError(f"{run.folder} has no model of {subject}; choose one of {listing(known)} with --subject")
    return [record for record in records if record.subject == chosen[0]]


def _predict_subject(
    sources: list[Source],
    layout: PreprocessSettings,
    models: Sequence[OpenModel],
    bad_channels: list[str],
    cues: Sequence[str],
    predicted: Predicted,
) -> None:
    runs: Counter[tuple[str, str]] = Counter()
    markers: Counter[str] = Counter()
    dropped: dict[tuple[str, str], str] = {}
    states: dict[OpenModel, Decoder] = {}
    rows = []
    for source in sources:
        for origin, recording in source.open(layout):
            markers += count_markers(recording)
            prefix = run_prefix(origin, runs)
            suited = _suited(origin, models)
            with concerning(origin.label):
                mark_bad(recording, bad_channels)
                decoded = decode(suited, recording, cues, states)
            for model, (trials, probabilities) in zip(suited, decoded, strict=True):
                named = replace(trials, ids=[f"{prefix}/{number}" for number in trials.ids])
                rows += model.prediction_rows(named, probabilities)
                dropped |= {(model.task, f"{prefix}/{number}"): why for number, why in trials.dropped.items()}
                for name, faults in zip(named.ids, named.faults, strict=False):
                    predicted.faults[origin.subject, model.task, name] = faults
                if trials.lost is not None:
                    predicted.lost.update(np.compress(trials.lost.any(0), trials.channels).tolist())
        predicted.inputs.append(source.digest())
    if not rows:
        raise PadaError(f"{sources[0].origin.label}: {why_no_trials(Counter(dropped.values()), markers, '--cues')}")
    predicted.rows += rows
    predicted.dropped.update(dropped.values())
    predicted.models += [model.key for model in models]


def mark_bad(recording: Recording, bad_channels: list[str]) -> None:
    """Add to the channels that the recording itself marks."""
    known = set(map(channel_key, recording.names))
    absent = [name for name in bad_channels if channel_key(name) not in known]
    if absent:
        raise PadaError(f"bad_channels names {listing(absent)}, but it has {listing(recording.names, most=20)}")
    recording.bad_channels = [*recording.bad_channels, *bad_channels]


def _suited(origin: Origin, models: Sequence[OpenModel]) -> Sequence[OpenModel]:
    """The models of the task that the recording's path names; where it names none that the run has, all."""
    named = [model for model in models if f"{model.task}-".startswith(f"{origin.task}-")]
    return named if named or classes_of_task(origin.task) else models
