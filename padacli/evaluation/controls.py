"""Whether a score could come from something other than imagery, judged by decoders that should only guess."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from padacli.errors import listing
from padacli.evaluation.qualities import fold_qualities
from padacli.storage import tables
from padacli.storage.dataset import BEFORE_CUE, EYES, TRIAL_ORDER
from padacli.storage.run import ModelRecord, Run

SHUFFLED = "shuffled-labels"
EYE_BAND_ENDS = 4.0  # Hz

_LEVEL = 0.01  # a study has three controls per task
_LEVEL_OF_ONE = 0.001  # over the number of subjects, for one whom the mean would hide
_FILTER_REACH = 1.5  # times the eye band's end; from here on the study's high-pass leaves under 2 % of it
_WHAT = {
    SHUFFLED: "With shuffled labels the model scores",
    EYES: f"Eye and frontal channels below {EYE_BAND_ENDS:g} Hz alone score",
    BEFORE_CUE: "The signal before the cue alone scores",
    TRIAL_ORDER: "Copying the class of the training trial at the nearest time scores",
}
_CAUSE = {
    SHUFFLED: "Test labels reach training somehow, so do not report this score.",
    EYES: "Do not report it as motor imagery; try --set band=8,30 --set window=0.5,4.",
    BEFORE_CUE: "The order of the trials, a slow drift, or the filter spreading a later response backward gives "
    "the class away.",
    TRIAL_ORDER: "Any slow drift can give the class away; test on whole runs, and vary the order of the classes "
    "between them.",
}


class _Score(NamedTuple):
    """Of one subject: balanced accuracy, and its mean and variance under guessing."""

    accuracy: float
    chance: float
    variance: float


_Scores = dict[str, dict[str, _Score]]  # by task and subject


def judge(name: str, control: Run | str, study: Run, band_start: float) -> list[tables.Row]:
    """A row of controls.csv per task of the study. `control` is a scored run, or why there is none."""
    theirs = {} if isinstance(control, str) else _scores(control)
    rows = []
    for task, own in _scores(study).items():
        row = _verdict(name, theirs.get(task, {}), own, band_start)
        if row is None:
            reason = control if isinstance(control, str) else "no subject has trials for it"
            row = {"verdict": "not run", "finding": f"The {name} control could not be run: {reason}"}
        rows.append({"task": task, "control": name} | row)
    return rows


def quick_controls(study: Run, records: Sequence[ModelRecord]) -> list[tables.Row]:
    """Such rows for the controls that `preprocess` ran on the folds of these models, whose run has been evaluated."""
    counts: dict[tuple[str, str], dict[str, np.ndarray]] = defaultdict(dict)
    for key, quality in fold_qualities(study, records).items():
        for name, confusion in quality.controls.items():
            by_subject = counts[key.task, name]
            by_subject[key.subject] = by_subject.get(key.subject, 0) + np.array(confusion)
    own = _scores(study) if counts else {}
    rows = []
    for (task, name), by_subject in sorted(counts.items()):
        theirs = {subject: _against_guessing(confusion) for subject, confusion in by_subject.items()}
        row = _verdict(name, theirs, own.get(task, {}), records[0].settings["preprocess"]["band"][0])
        if row is not None:
            rows.append({"task": task, "control": name} | row)
    return rows


def _verdict(name: str, control: dict[str, _Score], study: dict[str, _Score], band_start: float) -> tables.Row | None:
    """Both are by subject. None if they have none in common."""
    subjects = [subject for subject in study if subject in control]
    if not subjects:
        return None
    whose = ""
    is_significant = _p_value([control[subject] for subject in subjects]) < _LEVEL
    alone = [subject for subject in subjects if _p_value([control[subject]]) < _LEVEL_OF_ONE / len(subjects)]
    if alone and not is_significant:
        subjects = alone
        whose = f" for {listing(alone, most=4)},"
        is_significant = True
    found, chance, _ = np.mean([control[subject] for subject in subjects], axis=0)
    score = np.mean([study[subject].accuracy for subject in subjects])
    if not is_significant:
        verdict = "passed"
        meaning = "which guessing could reach."
    elif name == EYES and band_start >= _FILTER_REACH * EYE_BAND_ENDS:
        verdict = "filtered out"
        meaning = f"so the eyes follow the cue; the study starts at {band_start:g} Hz and does not see them."
    else:
        verdict = "flagged"
        share = "all" if found >= score else f"{100 * (found - chance) / (score - chance):.0f} %"
        meaning = f"enough to explain {share} of what the study's {100 * score:.1f} % has over chance. {_CAUSE[name]}"
    return {
        "n": len(subjects),
        "chance": chance,
        "control_score": found,
        "study_score": score,
        "p": _p_value([control[subject] for subject in subjects]),
        "verdict": verdict,
        "finding": f"{_WHAT[name]} {100 * found:.1f} %{whose} where chance is {100 * chance:.0f} %, {meaning}",
    }


def _p_value(scores: Sequence[_Score]) -> float:
    found, chance, variance = np.mean(scores, axis=0)
    return float(ndtr((chance - found) / np.sqrt(variance / len(scores))))


def _scores(run: Run) -> _Scores:
    cells: dict[tuple[str, str], list[tables.Row]] = defaultdict(list)
    for row in tables.read_table(run.folder / tables.CONFUSION, tables.CONFUSION_COLUMNS):
        cells[row["task"], row["subject"]].append(row)
    scores: _Scores = defaultdict(dict)
    for (task, subject), own in cells.items():
        classes = list(dict.fromkeys(cell["true"] for cell in own))
        confusion = np.zeros((len(classes), len(classes)))
        for cell in own:
            confusion[classes.index(cell["true"]), classes.index(cell["predicted"])] += cell["count"]
        # Seeds share their trials, so they count once.
        scores[task][subject] = _against_guessing(confusion / len({cell["seed"] for cell in own}))
    return scores


def _against_guessing(confusion: np.ndarray) -> _Score:
    totals = confusion.sum(axis=1)
    is_present = totals > 0
    chance = 1 / len(totals)
    variance = np.sum(chance * (1 - chance) / totals[is_present]) / is_present.sum() ** 2
    return _Score(float(np.mean(confusion.diagonal()[is_present] / totals[is_present])), chance, float(variance))
