"""Scoring a run on clean test trials."""

from dataclasses import dataclass

import numpy as np

from padacli.evaluation.metrics import confusion_matrix, score
from padacli.evaluation.trained import Tested, TrainedModel, over_models
from padacli.jobs.batch import Batch
from padacli.signals.trials import Trials
from padacli.storage import tables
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
    if not tested.results:
        return tested
    predictions = [row for each in tested.results for row in each.predictions]
    confusions = [row for each in tested.results for row in _confusion_rows(each)]
    scores = [each.scores for each in tested.results]
    tables.write_predictions(run.folder / tables.PREDICTIONS, predictions, tested.note)
    tables.write_table(run.folder / tables.CONFUSION, tables.CONFUSION_COLUMNS, confusions, tested.note)
    tables.write_table(run.folder / tables.SCORES, tables.SCORE_COLUMNS, scores, tested.note)
    return tested


def _score(model: TrainedModel, _: Trials, test: Trials) -> Scored:
    probabilities = model.from_dataset.probabilities(test)
    return Scored(
        model.record,
        model.columns | score(test.y, probabilities),
        model.prediction_rows(test, probabilities),
        confusion_matrix(test.y, probabilities),
    )


def _confusion_rows(scored: Scored) -> list[tables.Row]:
    classes = list(scored.record.classes)
    return [
        scored.scores | {"true": classes[row], "predicted": classes[column], "count": count}
        for (row, column), count in np.ndenumerate(scored.confusion)
    ]
