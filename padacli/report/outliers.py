"""Why a subject deserves a look, judged against the others on the same task."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from padacli.errors import listing
from padacli.preprocessing.findings import lasting_faults
from padacli.storage.dataset import FoldSummary

_NOISY = 4.0  # times the subject's median channel
_FAR = 3.0  # times the cohort's median amplitude, either way
_MAINS = 30.0  # times the power beside it


def amplitude(fold: FoldSummary) -> float:
    """The median channel's SD, in the recorded unit."""
    return float(np.median(fold.fitted["std"]))


def noisy_channels(fold: FoldSummary) -> list[str]:
    """Those that are much larger than the others throughout training, and were kept."""
    limit = _NOISY * amplitude(fold)
    return [name for name, std in zip(fold.channels, fold.fitted["std"], strict=True) if std > limit]


def concerns(folds: Sequence[FoldSummary]) -> list[list[str]]:
    """For each fold of one task."""
    usual_amplitude = np.median([amplitude(fold) for fold in folds])
    usual_trials = np.median([len(fold.trial_ids) for fold in folds])
    usual_channels = Counter(name for fold in folds for name in fold.channels)
    most_lose_a_component = np.mean([bool(fold.quality.ica_removed) for fold in folds]) > 0.5

    def of(fold: FoldSummary) -> list[str]:
        quality = fold.quality
        ratio = amplitude(fold) / usual_amplitude
        kept = len(fold.trial_ids)
        noisy = noisy_channels(fold) + [name for name, reason in quality.left_out.items() if reason == "noisy"]
        common = [name for name, count in usual_channels.items() if 2 * count > len(folds)]
        lacking = [name for name in common if name not in fold.channels and name not in noisy]
        checks = {
            f"{len(quality.dropped)} trials dropped": len(quality.dropped) > kept / 10,
            f"{kept} trials, where most have {usual_trials:.0f}": kept < 0.8 * usual_trials,
            f"lacks {listing(lacking, most=4)}": lacking,
            f"noisy: {listing(noisy, most=4)}": noisy,
            f"amplitude {ratio:.2g}× the cohort's": not 1 / _FAR < ratio < _FAR,
            "no eye component found": most_lose_a_component and not quality.ica_removed,
        }
        checks |= {f"mains at {hz} Hz remains": _has_peak(quality.spectrum_after, hz) for hz in (50, 60)}
        return lasting_faults(fold) + [concern for concern, holds in checks.items() if holds]

    return [of(fold) for fold in folds]


def _has_peak(spectrum: np.ndarray, hz: int) -> bool:
    """Only a peak that rivals the signal counts; deep in the stop band it is harmless."""
    if len(spectrum) <= hz + 3:
        return False
    return bool(spectrum[hz] > _MAINS * spectrum[[hz - 3, hz + 3]].mean() and spectrum[hz] > spectrum[8:31].mean())
