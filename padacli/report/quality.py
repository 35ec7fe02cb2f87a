"""The page that shows what preprocessing did to each subject."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from padacli.cleaning.wording import fault_lines
from padacli.preprocessing.findings import by_recording
from padacli.report.outliers import concerns, noisy_channels
from padacli.report.page import check_replaceable, write_page
from padacli.report.scalp_map import scalp_map
from padacli.storage.dataset import Dataset, FoldSummary, by_reason

_TOP_HZ = 70
_RANGE_DB = 60
_FEWEST_COMPONENTS = 3  # the nearest misses are shown too, to choose overrides from


def write_quality_page(paths: Sequence[Path], out: Path, overwrite: bool = False) -> tuple[int, int]:
    """Shows each task's first fold. Returns how many subjects stand out, and how many there are."""
    check_replaceable(out, "quality", overwrite)
    datasets = [Dataset(path) for path in paths]
    by_task = defaultdict(list)
    for dataset in datasets:
        for key in dataset.fold_keys():
            if key.fold == 0:
                by_task[key.task].append(dataset.summary(key))
    entries = [_entry(*pair) for folds in by_task.values() for pair in zip(folds, concerns(folds), strict=True)]
    entries.sort(key=lambda entry: (-len(entry["concerns"]), entry["fold"].key.order()))
    failed = [name for dataset in datasets for name in dataset.about.failed_subjects]
    subjects = {entry["fold"].key.subject for entry in entries}
    flagged = {entry["fold"].key.subject for entry in entries if entry["concerns"]}
    write_page(
        out,
        "quality",
        files=[path.name for path in paths],
        entries=entries,
        failed=failed,
        n_subjects=len(subjects),
        n_flagged=len(flagged),
        settings={name: value for name, value in datasets[0].about.settings.items() if value not in (None, [], {})},
        top_hz=_TOP_HZ,
        range_db=_RANGE_DB,
    )
    return len(flagged), len(subjects)


def _entry(fold: FoldSummary, own_concerns: list[str]) -> dict[str, Any]:
    quality = fold.quality
    kept = [int(index) for index in np.argsort(-quality.ica_scores) if index not in quality.ica_removed]
    shown = quality.ica_removed + kept[: max(1, _FEWEST_COMPONENTS - len(quality.ica_removed))]
    peak = quality.spectrum_before[1 : _TOP_HZ + 1].max()
    return {
        "fold": fold,
        "concerns": own_concerns,
        "before": _curve(quality.spectrum_before / peak),
        "after": _curve(quality.spectrum_after / peak),
        "components": [
            (index, quality.ica_scores[index], scalp_map(tuple(fold.channels), quality.ica_patterns[index]))
            for index in shown
        ],
        "left_out": by_reason(quality.left_out),
        "noisy": noisy_channels(fold),
        "recordings": [(each, fault_lines(each.faults)) for each in by_recording(fold)],
        "dropped": by_reason(quality.dropped),
    }


def _curve(relative_power: np.ndarray) -> str:
    """SVG points as 'Hz, dB below the peak', from 1 Hz up."""
    return " ".join(
        f"{hz},{min(_RANGE_DB, -10 * math.log10(max(power, 1e-30))):.1f}"
        for hz, power in enumerate(relative_power[1 : _TOP_HZ + 1].tolist(), 1)
    )
