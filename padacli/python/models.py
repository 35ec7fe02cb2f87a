"""A trained model in Python: the decoder that `evaluate` and `predict` use."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from padacli.errors import PadaError, UsageError
from padacli.evaluation.trained import TrainedModel
from padacli.signals.recording import Marker, Recording
from padacli.signals.trials import NO_LABEL, Trials
from padacli.steps.flat_channels import OTHER_UNIT, usual_sd
from padacli.steps.z_score import ZScore
from padacli.storage.tables import Row


class LoadedModel(TrainedModel):
    """Decodes trials as a dataset holds them or, through all its preprocessing, signals as they were recorded.

    Recorded signals are an `mne.io.Raw`, an `mne.Epochs`, or an array with its `sfreq`:

    cues: markers of a Raw that start unlabelled trials, beside those of the classes.
    ch_names: of an array; by default the model's `record.recorded_channels`.
    onsets: of an array (channels, samples), the cues in seconds from its first sample.
    tmin: of an array (trials, channels, samples), its first sample in seconds from the cue; by default the window's.
    """

    def probabilities(self, data: Any, **description: Any) -> np.ndarray:
        """(trials, classes), for every trial. Raises if a cue gives no trial; `predict` leaves those out instead."""
        trials, probabilities = self._decode(data, description)
        for number, reason in trials.dropped.items():
            raise PadaError(f"cue {number} gives no trial ({reason}); `predict` returns the others, with their numbers")
        return probabilities

    def predict(self, data: Any, **description: Any) -> list[Row]:
        """The rows of `pada predict`, as dictionaries; `trial` counts the cues from 1."""
        return self.prediction_rows(*self._decode(data, description))

    def _decode(self, data: Any, description: dict[str, Any]) -> tuple[Trials, np.ndarray]:
        if not description and not hasattr(data, "info"):
            trials = self._as_stored(data)
            return trials, self.from_dataset.probabilities(trials)
        from padacli.evaluation.prediction import decode, why_no_trials  # MNE is slow to import
        from padacli.recordings.markers import count_markers

        cues = description.pop("cues", ())
        recording = _from_mne(data, **description) if hasattr(data, "info") else self._from_array(data, **description)
        cues = [cues] if isinstance(cues, str) else list(map(str, cues))
        if recording.trial_span:  # each epoch is a trial, whatever its event is called
            cues += [marker.name for marker in recording.markers]
        (decoded,) = decode([self], recording, cues)
        if not len(decoded.trials):
            raise PadaError(why_no_trials(Counter(decoded.trials.dropped.values()), count_markers(recording), "cues="))
        return decoded

    def _as_stored(self, data: Any) -> Trials:
        record = self.record
        X = np.asarray(data, np.float32)
        advice = "for signals as they were recorded, give their sfreq="
        if X.shape[1:] != (len(record.channels), record.n_samples) or not len(X):
            raise PadaError(
                f"the model takes (trials, {len(record.channels)}, {record.n_samples}), not {X.shape}; {advice}"
            )
        sd = usual_sd(X)
        size = np.median(sd[sd > 0]) if sd.any() else 0.0
        recorded = np.median(self.decoder.step(ZScore).std)
        # Microvolts are only some times a z-score, so they are told by being nearer to what was recorded.
        looks_recorded = not 1 / 3 < size < 3 and 1 / 2 < size / recorded < 2
        if looks_recorded or not 1 / OTHER_UNIT < size < OTHER_UNIT:
            raise PadaError(
                f"these trials have an SD of {size:.2g}, so they are not z-scored as a dataset's are; {advice}"
            )
        band = record.settings["preprocess"]["band"]
        ids = [str(number + 1) for number in range(len(X))]
        labels = np.full(len(X), NO_LABEL)
        return Trials(X, record.channels, record.sfreq, (band[0], band[1]), record.window[0], labels, ids=ids)

    def _from_array(
        self,
        data: Any,
        sfreq: float | None = None,
        ch_names: Sequence[str] | None = None,
        onsets: Sequence[float] | None = None,
        tmin: float | None = None,
    ) -> Recording:
        from padacli.recordings.cut_trials import UNLABELLED, from_trials

        X = np.asarray(data)
        names = list(self.record.recorded_channels if ch_names is None else ch_names)
        if sfreq is None or not 0 < sfreq < np.inf:
            raise UsageError("give the array's rate in Hz as sfreq=")
        if X.ndim not in (2, 3) or X.shape[-2] != len(names) or not X.size:
            raise PadaError(
                f"expected ([trials,] {len(names)} channels, samples), not {X.shape}; name them with ch_names="
            )
        if (X.ndim == 2) == (onsets is None) or (X.ndim == 2 and tmin is not None):
            raise UsageError("an array (channels, samples) needs onsets=, and one of cut trials takes tmin= instead")
        if onsets is None:
            return from_trials(X, [UNLABELLED] * len(X), sfreq, names, self.record.window[0] if tmin is None else tmin)
        markers = [Marker(round(onset * sfreq), UNLABELLED) for onset in onsets]
        if not np.all(np.diff([marker.sample for marker in markers]) > 0):
            raise UsageError("onsets must rise")

        def read(channels: Sequence[int], start: int, stop: int) -> np.ndarray:
            return X[list(channels), start:stop]

        return Recording(names, ["eeg"] * len(names), sfreq, X.shape[1], markers, read)


def _from_mne(data: Any, **description: Any) -> Recording:
    import mne

    from padacli.recordings.from_mne import from_epochs, from_raw

    if description:
        raise UsageError(f"MNE's objects describe themselves, so they take no {min(description)}=")
    if not isinstance(data, mne.BaseEpochs):
        return from_raw(data)
    return from_epochs(data)
