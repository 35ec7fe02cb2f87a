"""Scoring a run on clean test trials: per model, per subject and per session."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from padacli.evaluation.metrics import bits_per_trial, chance_threshold, confusion_matrix, is_above_chance, score
from padacli.evaluation.permutation import FoldPredictions, permutation_p
from padacli.evaluation.trained import Tested, TrainedModel, over_models
from padacli.jobs.batch import Batch
from padacli.names import natural_key
from padacli.sampling import derive_seed
from padacli.signals.trials import Trials
from padacli.storage import tables
from padacli.storage.freshness import Audit
from padacli.storage.run import ModelRecord, Run

USABLE_ACCURACY = 0.7  # the customary least for communicating through a BCI


@dataclass(frozen=True)
class Scored:
    """One model on its test trials."""

    record: ModelRecord
    scores: tables.Row
    predictions: list[tables.Row]
    labels: np.ndarray  # (trials,)
    sessions: np.ndarray  # (trials,)
    probabilities: np.ndarray  # (trials, classes)

    @property
    def confusion(self) -> np.ndarray:
        """(true, predicted) counts."""
        return confusion_matrix(self.labels, self.probabilities)


@dataclass
class Evaluation(Tested[Scored]):
    """With the rows of subjects.csv and sessions.csv."""

    subjects: Sequence[tables.Row] = ()
    sessions: Sequence[tables.Row] = ()


def is_scored(audit: Audit) -> bool:
    """Whether the run's tables of scores are current."""
    return audit.has_current(tables.SCORES) and audit.has_current(tables.SUBJECTS)


def evaluate_run(run: Run, batch: Batch, permutations: int = 0) -> Evaluation:
    """Writes scores.csv, subjects.csv, sessions.csv, predictions.csv and confusion.csv in the run."""
    tested = over_models(run, _score, f"evaluate {run.folder}", batch)
    if not tested.results:
        return Evaluation(failures=tested.failures)
    by_subject = defaultdict(list)
    for each in tested.results:
        by_subject[each.record.subject, each.record.task].append(each)
    scores = []
    subjects = []
    sessions = []
    for own in by_subject.values():
        significance = {"p_permutation": _permutation_p(own, permutations)} if permutations else {}
        scores += [each.scores | significance for each in own]
        subjects.append(_subject_row(own) | significance)
        sessions += _session_rows(own)
    predictions = [row for each in tested.results for row in each.predictions]
    confusions = [row for each in tested.results for row in _confusion_rows(each)]

    note = tested.note | {"permutations": permutations}
    added = ["p_permutation"] if permutations else []
    tables.write_predictions(run.folder / tables.PREDICTIONS, predictions, note)
    tables.write_table(run.folder / tables.CONFUSION, tables.CONFUSION_COLUMNS, confusions, note)
    tables.write_table(run.folder / tables.SESSIONS, tables.SESSION_COLUMNS, sessions, note)
    tables.write_table(run.folder / tables.SUBJECTS, [*tables.SUBJECT_COLUMNS, *added], subjects, note)
    tables.write_table(run.folder / tables.SCORES, [*tables.SCORE_COLUMNS, *added], scores, note)
    return Evaluation(tested.results, tested.failures, note, subjects, sessions)


def count_above_chance(subjects: Sequence[tables.Row]) -> int:
    """How many of these rows of subjects.csv are above chance."""
    return sum(row["above_chance"] for row in subjects)


def count_usable(subjects: Sequence[tables.Row]) -> int:
    """How many are above 70 %. Balanced accuracy must be too, as always naming a common class is of no use."""
    return sum(min(row["accuracy"], row["balanced_accuracy"]) > USABLE_ACCURACY + 1e-9 for row in subjects)


def _score(model: TrainedModel, _: Trials, test: Trials) -> Scored:
    probabilities = model.from_dataset.probabilities(test)
    sessions = [trial.rpartition("/run-")[0].removeprefix("ses-") for trial in test.ids]
    return Scored(
        model.record,
        model.columns | score(test.y, probabilities),
        model.prediction_rows(test, probabilities),
        test.y,
        np.array(sessions),
        probabilities,
    )


def _subject_row(own: Sequence[Scored]) -> tables.Row:
    """Means over the subject's folds and seeds. Seeds share their trials, so those count once."""
    record = own[0].record
    per_class = np.sum([seeds[0].confusion.sum(1) for seeds in _by_fold(own)], axis=0)
    row = own[0].scores | _mean_scores([each.scores for each in own])
    bits = bits_per_trial(row["balanced_accuracy"], len(record.classes))
    seconds = record.window[1] - min(record.window[0], 0)
    return row | {
        "n_test": int(per_class.sum()),
        "chance_threshold": chance_threshold(per_class),
        "above_chance": int(is_above_chance(row["accuracy"], row["balanced_accuracy"], per_class)),
        "bits_per_trial": bits,
        "bits_per_minute": 60 * bits / seconds,
    }


def _session_rows(own: Sequence[Scored]) -> list[tables.Row]:
    """A session's test trials of all folds together, with the mean over seeds."""
    by_seed = defaultdict(list)
    for each in own:
        by_seed[each.record.seed].append(each)
    by_session = defaultdict(list)
    for folds in by_seed.values():
        labels = np.concatenate([each.labels for each in folds])
        sessions = np.concatenate([each.sessions for each in folds])
        probabilities = np.concatenate([each.probabilities for each in folds])
        for session in np.unique(sessions).tolist():
            by_session[session].append(score(labels[sessions == session], probabilities[sessions == session]))
    rows = []
    for session in sorted(by_session, key=natural_key):
        seeds = by_session[session]
        rows.append(own[0].scores | _mean_scores(seeds) | {"session": session, "n_test": seeds[0]["n_test"]})
    return rows


def _permutation_p(own: Sequence[Scored], permutations: int) -> float:
    folds = []
    for seeds in _by_fold(own):
        probabilities = np.stack([each.probabilities for each in seeds])
        folds.append(FoldPredictions(seeds[0].labels, seeds[0].sessions, probabilities))
    rng = np.random.default_rng(derive_seed("permutation", own[0].record.subject, own[0].record.task))
    return permutation_p(folds, permutations, rng)


def _by_fold(own: Sequence[Scored]) -> list[list[Scored]]:
    folds = defaultdict(list)
    for each in own:
        folds[each.record.fold].append(each)
    return list(folds.values())


def _mean_scores(rows: Sequence[tables.Row]) -> tables.Row:
    return {name: float(np.mean([row[name] for row in rows])) for name in tables.METRICS}


def _confusion_rows(scored: Scored) -> list[tables.Row]:
    classes = list(scored.record.classes)
    return [
        scored.scores | {"true": classes[row], "predicted": classes[column], "count": count}
        for (row, column), count in np.ndenumerate(scored.confusion)
    ]
