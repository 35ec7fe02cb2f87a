"""Imagery on three days (Yang et al. 2025). Its events are the cues, and MOABB's interval begins 1.5 s after them."""

from padacli.recordings.public_set import MoabbRun, PublicSet


def _correct(run: MoabbRun) -> None:
    run.shift_cues(-run.dataset.interval[0])


PUBLIC_SET = PublicSet(("Yang2025",), _correct)
