"""Cursor control (Stieger et al. 2021). MOABB joins trials of varying length, and marks only those that it accepts."""

from padacli.recordings.public_set import MoabbRun, PublicSet

_BEFORE_CUE = 2.0  # seconds
_BESIDES_FEEDBACK = 3.0  # seconds after the cue: the target alone for two, and one more once the feedback has ended


def _correct(run: MoabbRun) -> None:
    recording = run.recording
    cues = [round((onset - run.raw.first_time) * recording.sfreq) for onset in run.raw.annotations.onset]
    starts = [cue - round(_BEFORE_CUE * recording.sfreq) for cue in cues]
    recording.breaks += starts
    # Where an unmarked trial follows, only the length of the feedback shows where this one ends.
    next_starts = [*starts[1:], recording.n_samples]
    for cue, next_start, extras in zip(cues, next_starts, run.raw.annotations.extras, strict=False):
        if "triallength" in extras:
            stop = cue + round((extras["triallength"] + _BESIDES_FEEDBACK) * recording.sfreq)
            if stop < next_start - recording.sfreq:
                recording.breaks.append(stop)


PUBLIC_SET = PublicSet(("Stieger2021",), _correct)
