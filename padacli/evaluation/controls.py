"""Whether a score could come from something other than imagery, judged by control runs."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from padacli.storage import tables
from padacli.storage.run import Run

SHUFFLED, EYES, BEFORE_CUE = "shuffled-labels", "eyes", "before-cue"
EYE_BAND_ENDS = 4.0  # Hz

_LEVEL = 0.01  # a study has three controls per task
_FILTER_REACH = 1.5  # times the eye band's end; from here on the study's high-pass leaves under 2 % of it
_WHAT = {
    SHUFFLED: "With shuffled labels the model scores",
    EYES: f"Eye and frontal channels below {EYE_BAND_ENDS:g} Hz alone score",
    BEFORE_CUE: "Before the cue the model scores",
}
_CAUSE = {
    SHUFFLED: "Test labels reach training somehow, so do not report this score.",
    EYES: "Do not report it as motor imagery; try --set band=8,30 --set window=0.5,4.",
    BEFORE_CUE: "The order of the trials, a slow drift, or the filter spreading a later response backward gives "
    "the class away.",
}


def judge(name: str, control: Run | str, study: Run, band_start: float) -> list[tables.Row]:
    """A row per task of the study. `control` is a scored run, or why there is none."""
    theirs, rows = {} if isinstance(control, str) else _scores(control), []
    for task, own in _scores(study).items():
        row: tables.Row = {"task": task, "control": name}
        if not (shared := [subject for subject in own if subject in theirs.get(task, ())]):
            reason = control if isinstance(control, str) else "no subject has trials for it"
            rows.append(row | {"verdict": "not run", "finding": f"The {name} control could not be run: {reason}"})
            continue
        found, chance, variance = np.mean([theirs[task][subject] for subject in shared], axis=0)
        score = np.mean([own[subject][0] for subject in shared])
        p = float(ndtr((chance - found) / np.sqrt(variance / len(shared))))
        verdict, meaning = "passed", "which guessing could reach."
        if p < _LEVEL and name == EYES and band_start >= _FILTER_REACH * EYE_BAND_ENDS:
            verdict = "filtered out"
            meaning = f"so the eyes follow the cue; the study starts at {band_start:g} Hz and does not see them."
        elif p < _LEVEL:
            share = "all" if found >= score else f"{100 * (found - chance) / (score - chance):.0f} %"
            verdict = "flagged"
            meaning = (
                f"enough to explain {share} of what the study's {100 * score:.1f} % has over chance. {_CAUSE[name]}"
            )
        finding = f"{_WHAT[name]} {100 * found:.1f} % where chance is {100 * chance:.0f} %, {meaning}"
        numbers = {"n": len(shared), "chance": chance, "control_score": found, "study_score": score, "p": p}
        rows.append(row | numbers | {"verdict": verdict, "finding": finding})
    return rows


def _scores(run: Run) -> dict[str, dict[str, tuple[float, float, float]]]:
    counts: dict[tuple[str, str], list[tables.Row]] = defaultdict(list)
    for row in tables.read_table(run.folder / tables.CONFUSION, tables.CONFUSION_COLUMNS):
        counts[row["task"], row["subject"]].append(row)
    scores: dict[str, dict[str, tuple[float, float, float]]] = defaultdict(dict)
    for (task, subject), rows in counts.items():
        scores[task][subject] = _against_guessing(rows)
    return scores


def _against_guessing(cells: Sequence[tables.Row]) -> tuple[float, float, float]:
    """Balanced accuracy, and its mean and variance under guessing. Seeds share their trials, so they count once."""
    right, totals = defaultdict[str, int](int), defaultdict[str, int](int)
    for cell in cells:
        right[cell["true"]] += cell["count"] * (cell["true"] == cell["predicted"])
        totals[cell["true"]] += cell["count"]
    present, seeds = [name for name in totals if totals[name]], len({cell["seed"] for cell in cells})
    chance = 1 / len(totals)
    variance = sum(chance * (1 - chance) * seeds / totals[name] for name in present) / len(present) ** 2
    return float(np.mean([right[name] / totals[name] for name in present])), chance, variance
