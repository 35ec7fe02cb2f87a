"""Five mental tasks (Scherer et al. 2015). MOABB gives them another study's names, and starts at the fixation cross."""

from padacli.recordings.public_set import MoabbRun, PublicSet

_CLASSES = {1: "word_association", 2: "mental_subtraction", 3: "spatial_navigation", 4: "right_hand", 5: "feet"}
_CUE = 3.0  # seconds into a trial
_IMAGERY = 7.0  # seconds


def _correct(run: MoabbRun) -> None:
    run.rename_markers({name: _CLASSES[code] for name, code in run.dataset.event_id.items()})
    run.shift_cues(_CUE - run.dataset.interval[0])
    run.recording.classes = {name: (name,) for name in _CLASSES.values()}
    run.recording.task_seconds = _IMAGERY


PUBLIC_SET = PublicSet(("BNCI2015_004",), _correct)
