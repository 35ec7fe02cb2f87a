"""New recordings, with or without labels, through a run's stored preprocessing and models."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from padacli.errors import PadaError, UsageError, listing, unknown
from padacli.evaluation.trained import TrainedModel
from padacli.names import matching
from padacli.preprocessing.cutting import Trial, fill_trials, find_trials, run_prefix, trial_window
from padacli.preprocessing.folds import FLAT
from padacli.preprocessing.selection import select_channels
from padacli.preprocessing.standardising import standardise
from padacli.preprocessing.stretches import blank_unusable_channels, load_signals
from padacli.recordings import physionet
from padacli.recordings.cohort import find_cohort
from padacli.recordings.competition import UNKNOWN_CUE
from padacli.recordings.cut_trials import UNLABELLED
from padacli.recordings.formats import reading
from padacli.recordings.markers import count_markers, describe_counts
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Origin, Recording
from padacli.storage import tables
from padacli.storage.run import ModelRecord, Run


@dataclass
class Predicted:
    rows: list[tables.Row] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # trials, by reason
    flat: set[str] = field(default_factory=set)  # channels, in any trial
    inputs: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)


def predict(
    run: Run,
    raw: str,
    layout: PreprocessSettings,
    subject: str | None = None,
    task: str | None = None,
    cues: Sequence[str] = (),
) -> Predicted:
    """A row per trial and model. `layout` says only how to find and read the files; `cues` mark unlabelled trials."""
    records = list(run.records().values())
    if task and task not in (tasks := [record.task for record in records]):
        raise UsageError(unknown("task", task, tasks))
    cohort, predicted, known = (
        find_cohort(raw, layout),
        Predicted(settings=records[0].settings),
        [record.subject for record in records],
    )
    if subject and len(cohort) > 1:
        cohort = {name: cohort[name] for name in matching(subject, cohort)}
        if not cohort:
            raise UsageError(f"{raw} holds several subjects and none is {subject}; point at that subject's files alone")
    for name, sources in cohort.items():
        if len(chosen := matching(subject or name, known)) != 1:
            raise UsageError(
                f"{run.folder} has no model of {subject or name}; "
                f"choose one of {listing(dict.fromkeys(known))} with --subject"
            )
        models = [
            TrainedModel(run, each) for each in records if each.subject == chosen[0] and task in (None, each.task)
        ]
        runs, markers, before = Counter[tuple[str, str]](), Counter[str](), len(predicted.rows)
        for source in sources:
            for origin, recording in source.open(layout):
                markers += count_markers(recording)
                _predict_recording(origin, run_prefix(origin, runs), recording, models, cues, predicted)
            predicted.inputs.append(source.digest())
        if len(predicted.rows) == before:
            cause = (
                f"all were dropped: {describe_counts(predicted.dropped)}"
                if predicted.dropped
                else f"name its cues with --cues; the markers are {describe_counts(markers) or 'none'}"
            )
            raise PadaError(f"{sources[0].origin.label}: no trial to predict; {cause}")
    return predicted


def _predict_recording(
    origin: Origin,
    prefix: str,
    recording: Recording,
    models: list[TrainedModel],
    cues: Sequence[str],
    predicted: Predicted,
) -> None:
    for task in dict.fromkeys(model.record.task for model in _suited(origin, models)):
        own = [model for model in models if model.record.task == task]
        classes, trials = [*own[0].record.classes, ""], list(_cut(origin, prefix, recording, own[0].record, cues))
        predicted.dropped.update(trial.dropped for trial in trials if trial.dropped)
        if not (trials := [trial for trial in trials if not trial.dropped]):
            continue
        for model in own:
            if absent := [name for name in model.record.recorded_channels if name not in trials[0].channels]:
                raise PadaError(f"{origin.label}: the model needs {listing(absent)}, which it lacks or marks as bad")
            rows = [trials[0].channels.index(name) for name in model.record.recorded_channels]
            fitted = model.arrays["preprocessing"]
            recorded = np.stack([trial.data[rows] for trial in trials])
            signals = (fitted["cleaning"] @ fitted["montage"]).astype(np.float32) @ recorded
            signals = standardise(signals, fitted["mean"], fitted["std"])
            # Cleaning fills a dead channel with a trace of the others, which would pass for a signal.
            deviations = recorded.std(-1)[:, [model.record.recorded_channels.index(n) for n in model.record.channels]]
            flat = deviations <= FLAT * np.median(deviations, axis=1, keepdims=True)
            signals[flat] = 0
            predicted.flat.update(np.array(model.record.channels)[flat.any(0)].tolist())
            if not 1 / 30 < (size := np.median(signals.std((0, 2)))) < 30:
                raise PadaError(
                    f"{origin.label}: its signal is {size:.2g} times that of the training trials; check its unit"
                )
            predicted.rows += model.prediction_rows(
                [t.id for t in trials], [classes[t.label] for t in trials], model.probabilities(signals)
            )


def _suited(origin: Origin, models: list[TrainedModel]) -> list[TrainedModel]:
    """The models of the task that the recording's path names; where it names none that the run has, all."""
    named = [model for model in models if f"{model.record.task}-".startswith(f"{origin.task}-")]
    return named if named or origin.task in physionet.TASKS else models


def _cut(
    origin: Origin, prefix: str, recording: Recording, record: ModelRecord, cues: Sequence[str]
) -> Iterator[Trial]:
    settings = PreprocessSettings.model_validate(
        record.settings["preprocess"] | {"window": record.window, "ica": False}
    )
    classes = {name: tuple(markers) for name, markers in record.classes.items()} | {
        "": (*cues, UNKNOWN_CUE, UNLABELLED)
    }
    if trials := find_trials(origin, 0, prefix, recording, {record.task: classes}, settings.drop_marked)[record.task]:
        rows = select_channels(origin.label, recording, settings, ()).rows
        with reading(origin.label):
            signals = load_signals(recording, list(rows.values()))
        blank_unusable_channels(signals)
        fill_trials(trials, recording, list(rows), signals, trial_window(origin, recording, settings), settings)
    yield from trials
