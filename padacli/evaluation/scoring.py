"""Scoring a run on clean test trials."""

from dataclasses import dataclass

import numpy as np

from padacli.evaluation.metrics import confusion_matrix, score
from padacli.evaluation.trained import Tested, TrainedModel, over_models
from padacli.jobs.batch import Batch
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
        predictions = [row for each in results for row in each.predictions]
        confusions = [
            each.scores | {"true": true, "predicted": predicted, "count": each.confusion[row, column]}
            for each in results
            for row, true in enumerate(each.record.classes)
            for column, predicted in enumerate(each.record.classes)
        ]
        tables.write_predictions(run.folder / tables.PREDICTIONS, predictions, tested.note)
        tables.write_table(run.folder / tables.CONFUSION, tables.CONFUSION_COLUMNS, confusions, tested.note)
        tables.write_table(
            run.folder / tables.SCORES, tables.SCORE_COLUMNS, [each.scores for each in results], tested.note
        )
    return tested


def _score(model: TrainedModel, _: Trials, test: Trials) -> Scored:
    probabilities, classes = model.probabilities(test.X), list(model.record.classes)
    predictions = model.prediction_rows(test.ids, [classes[label] for label in test.y], probabilities)
    return Scored(
        model.record, model.columns | score(test.y, probabilities), predictions, confusion_matrix(test.y, probabilities)
    )
