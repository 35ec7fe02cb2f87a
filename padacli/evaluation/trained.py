"""A run's models, each beside the test trials that it was trained to be scored on."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from padacli.cleaning.wording import fault_cell
from padacli.decoder import Decoder
from padacli.errors import PadaError, listing
from padacli.jobs.batch import Batch, Failure
from padacli.signals.signatures import find_trials, signatures
from padacli.signals.trials import NO_LABEL, Trials
from padacli.storage.dataset import Dataset
from padacli.storage.freshness import audit_run
from padacli.storage.run import ModelRecord, Run, read_decoder, read_signatures
from padacli.storage.tables import Row

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass
class Tested(Generic[Result]):
    results: list[Result] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)  # models that are missing or stale, too
    note: dict[str, Any] = field(default_factory=dict)  # for the tables


class OpenModel:
    """A decoder, with what its rows in a table say of it."""

    def __init__(self, decoder: Decoder, classes: list[str], columns: Row, key: str) -> None:
        self.decoder = decoder  # from a recording on
        self.from_dataset = decoder.from_dataset()
        self.classes = classes
        self.columns = columns
        self.task = str(columns["task"])
        self.key = key

    def follow(self, state: Decoder, trials: Trials) -> tuple[np.ndarray, Decoder]:
        """As `Decoder.follow`, where `state` is `from_dataset` after the trials so far."""
        return state.follow(trials)

    def prediction_rows(self, trials: Trials, probabilities: np.ndarray) -> list[Row]:
        """A row of predictions.csv per trial."""
        classes = self.classes
        rows = []
        for trial, label, own in zip(trials.ids, trials.y, probabilities, strict=True):
            truth = "" if label == NO_LABEL else classes[label]
            row = self.columns | {"trial": trial, "true": truth, "predicted": classes[own.argmax()]}
            rows.append(row | {f"p_{name}": float(value) for name, value in zip(classes, own, strict=True)})
        for row, faults in zip(rows, trials.faults, strict=False):  # none were looked for in format 1
            row["faults"] = fault_cell(faults)
        return rows


class TrainedModel(OpenModel):
    """A model file, opened."""

    def __init__(self, run: Run, record: ModelRecord) -> None:
        columns = {"model": record.model, **record.fold_key._asdict(), "seed": record.seed}
        super().__init__(read_decoder(run.path_of(record)), list(record.classes), columns, record.key)
        self.run = run
        self.record = record

    def follow(self, state: Decoder, trials: Trials) -> tuple[np.ndarray, Decoder]:
        """Its own training trials are no news to an adaptive model, so its test trials come out as in `evaluate`."""
        if not state.is_adaptive:
            return state.follow(trials)
        known = read_signatures(self.run.path_of(self.record))
        is_training = find_trials(signatures(trials, self.record.window), known) >= 0
        tests_follow = self.record.settings["preprocess"]["split"] == "chronological"
        rows = []
        for row in range(len(trials)):
            probabilities, later = state.follow(trials.select(slice(row, row + 1)))
            rows.append(probabilities)
            if not is_training[row]:
                state = later
            elif tests_follow:
                state = self.from_dataset
        return np.vstack(rows), state

    def trials(self) -> tuple[Trials, Trials]:
        """Its subject's training and test trials, provided that they are still the same."""
        record = self.record
        dataset = Dataset(self.run.follow(record.dataset))
        train = dataset.trials(record.fold_key, "train")
        test = dataset.trials(record.fold_key, "test")
        if dataset.state == record.dataset_state:
            return train, test
        if train.digest() != record.train_digest or record.test_digest not in (None, test.digest()):
            raise PadaError(f"{dataset.path} has just changed; repeat the command")
        return train, test


def over_models(
    run: Run, function: Callable[[TrainedModel, Trials, Trials], Result], title: str, batch: Batch
) -> Tested[Result]:
    """`function` of each current model with its training and test trials."""
    audit = audit_run(run)
    audit.check_unmixed()
    if audit.orphans:
        names = listing(dict.fromkeys(record.subject for record in audit.orphans), most=3)
        if not (audit.current or audit.stale):
            return Tested(failures=[Failure(names, audit.why_stale(audit.orphans[0]))])
        logger.warning(f"{run.folder}: models of {names} are left out, as their dataset no longer has those folds")
    tested: Tested[Result] = Tested()
    advice = f"not trained in {run.folder}; repeat `pada train` to complete it"
    tested.failures += [Failure(name, advice) for name in audit.missing()]
    tested.failures += [Failure(str(record.fold_key), audit.why_stale(record)) for record in audit.stale]
    records = audit.current
    for _, result in batch.map(partial(_apply, run, function), records, title, lambda record: str(record.fold_key)):
        if isinstance(result, Failure):
            tested.failures.append(result)
        else:
            tested.results.append(result)
    tested.note = {
        "settings": (records or audit.stale)[0].settings,
        "seeds": sorted({record.seed for record in records}),
        "saw_of_tested_subject": sorted({record.target_data_used for record in records}),
        "models": audit.fingerprint,
        "missing": [failure.name for failure in tested.failures],
    }
    return tested


def _apply(run: Run, function: Callable[[TrainedModel, Trials, Trials], Result], record: ModelRecord) -> Result:
    model = TrainedModel(run, record)
    train, test = model.trials()
    if not len(test):
        raise PadaError(
            "has no test trials, as it was preprocessed with --split none; `pada predict` uses such a model"
        )
    return function(model, train, test)
