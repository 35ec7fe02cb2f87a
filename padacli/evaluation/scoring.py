"""Scoring a run on clean test trials."""

from dataclasses import dataclass

import numpy as np

from padacli.batch import Batch
from padacli.evaluation.metrics import confusion_matrix, score
from padacli.evaluation.trained import Tested, model_columns, over_models
from padacli.models.decoder import Decoder
from padacli.storage import tables
from padacli.storage.dataset import Trials
from padacli.storage.run import ModelRecord, Run


@dataclass(frozen=True)
class Scored:
    record: ModelRecord
    scores: tables.Row
    predictions: list[tables.Row]
    confusion: np.ndarray


def evaluate_run(run: Run, batch: Batch) -> Tested[Scored]:
    """Writes scores.csv, predictions.csv and confusion.csv in the run."""
    tested = over_models(run, _score, f"evaluate {run.folder}", batch)
    if results := tested.results:
        probabilities = dict.fromkeys(f"p_{name}" for each in results for name in each.record.classes)
        confusions = [
            model_columns(each.record)
            | {"true": each.record.classes[true], "predicted": each.record.classes[predicted], "count": count}
            for each in results
            for (true, predicted), count in np.ndenumerate(each.confusion)
        ]
        for name, columns, rows in (
            (
                tables.PREDICTIONS,
                (*tables.PREDICTION_COLUMNS, *probabilities),
                [row for each in results for row in each.predictions],
            ),
            (tables.CONFUSION, tables.CONFUSION_COLUMNS, confusions),
            (tables.SCORES, tables.SCORE_COLUMNS, [each.scores for each in results]),
        ):
            tables.write_table(run.folder / name, columns, rows, tested.note)
    return tested


def _score(record: ModelRecord, decoder: Decoder, test: Trials) -> Scored:
    probabilities, model, classes = decoder.probabilities(test.X), model_columns(record), record.classes
    predictions = [
        model
        | {"trial": trial, "true": classes[label], "predicted": classes[row.argmax()]}
        | {f"p_{name}": float(value) for name, value in zip(classes, row, strict=True)}
        for trial, label, row in zip(test.ids, test.y, probabilities, strict=True)
    ]
    return Scored(record, model | score(test.y, probabilities), predictions, confusion_matrix(test.y, probabilities))
