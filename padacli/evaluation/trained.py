"""A run's models, each beside the test trials that it was trained to be scored on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from padacli.errors import PadaError
from padacli.jobs.batch import Batch, Failure
from padacli.models.decoder import Decoder
from padacli.settings import Settings
from padacli.storage.dataset import Dataset, FoldKey, Trials
from padacli.storage.run import ModelRecord, Run
from padacli.storage.tables import Row
from padacli.training.pooling import adapt

Result = TypeVar("Result")


@dataclass
class Tested(Generic[Result]):
    results: list[Result] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)  # models that are missing, too
    note: dict[str, Any] = field(default_factory=dict)  # for the tables


class TrainedModel:
    def __init__(self, run: Run, record: ModelRecord) -> None:
        self.run, self.record, self.arrays = run, record, run.load_arrays(record)
        self.columns = {"model": record.model, **record.fold_key._asdict(), "seed": record.seed}
        self.channels = record.input_channels
        self.decoder = Decoder.stored(
            record, self.arrays, Settings.model_validate(record.settings | {"preprocess": {}})
        )

    def model_input(self, trials: np.ndarray) -> np.ndarray:
        """From trials as the dataset stores them."""
        return adapt(trials, self.arrays["adapter"])

    def probabilities(self, trials: np.ndarray) -> np.ndarray:
        """(trials, channels, samples), as the dataset holds them → (trials, classes)"""
        trials, shape = np.asarray(trials, np.float32), (len(self.record.channels), self.record.n_samples)
        if trials.shape[1:] != shape:
            raise PadaError("the model takes (trials, {}, {}), not {}".format(*shape, trials.shape))
        return self.decoder.probabilities(self.model_input(trials))

    def prediction_rows(self, ids: Sequence[str], truths: Sequence[str], probabilities: np.ndarray) -> list[Row]:
        classes = list(self.record.classes)
        return [
            self.columns
            | {"trial": trial, "true": truth, "predicted": classes[row.argmax()]}
            | {f"p_{name}": float(value) for name, value in zip(classes, row, strict=True)}
            for trial, truth, row in zip(ids, truths, probabilities, strict=True)
        ]

    def trials(self) -> tuple[Trials, Trials]:
        """Its subject's training and test trials, provided that they are still the same."""
        record, dataset = self.record, Dataset(self.run.dataset_path(self.record))
        train, test = dataset.trials(record.fold_key, "train"), dataset.trials(record.fold_key, "test")
        if train.digest() != record.train_digest or record.test_digest not in (None, test.digest()):
            raise PadaError(
                f"{dataset.path} has changed since {self.run.folder} was trained; "
                "restore it, or train again with --overwrite"
            )
        return train, test


def over_models(
    run: Run, function: Callable[[TrainedModel, Trials, Trials], Result], title: str, batch: Batch
) -> Tested[Result]:
    records = list(run.records().values())
    if any(record.settings != records[0].settings for record in records):
        raise PadaError(
            f"{run.folder} mixes models of two settings, as an --overwrite did not finish; repeat that `pada train`"
        )
    tested: Tested[Result] = Tested(failures=_untrained(run, records))
    for _, result in batch.map(partial(_apply, run, function), records, title, lambda record: str(record.fold_key)):
        if isinstance(result, Failure):
            tested.failures.append(result)
        else:
            tested.results.append(result)
    tested.note = {
        "settings": records[0].settings,
        "seeds": sorted({record.seed for record in records}),
        "saw_of_tested_subject": sorted({record.saw for record in records}),
        "models": run.models_fingerprint(),
        "missing": [failure.name for failure in tested.failures],
    }
    return tested


def _apply(run: Run, function: Callable[[TrainedModel, Trials, Trials], Result], record: ModelRecord) -> Result:
    model = TrainedModel(run, record)
    return function(model, *model.trials())


def _untrained(run: Run, records: Sequence[ModelRecord]) -> list[Failure]:
    """What the calls that made the run asked for, and no model answers."""
    folds: dict[str, list[FoldKey]] = {}
    sharded: dict[str, None] = {}
    accounted = {record.subject for record in records}
    wanted: dict[tuple[FoldKey, int], None] = {}
    calls = {(each.dataset, tuple(each.subjects_wanted), tuple(each.seeds_wanted)): each for each in records}
    for (link, subjects, seeds), record in calls.items():
        if not (path := run.dataset_path(record)).is_file():
            raise PadaError(
                f"{run.folder}: its dataset {path} is gone; if it has moved, repeat `pada train` with the new path"
            )
        dataset = Dataset(path)
        if link not in folds:
            folds[link] = dataset.fold_keys()
        sharded |= {name: None for name in dataset.other_shards_subjects if not subjects}
        accounted |= {*dataset.failed_subjects, *(key.subject for key in folds[link])}
        wanted |= {
            (key, seed): None for key in folds[link] if not subjects or key.subject in subjects for seed in seeds
        }
    present = {(record.fold_key, record.seed) for record in records}
    absent = dict.fromkeys(str(key) for key, seed in wanted if (key, seed) not in present)
    absent |= {name: None for name in sharded if name not in accounted}
    return [Failure(name, f"not trained in {run.folder}; repeat `pada train` to complete it") for name in absent]
