"""The first step: from a recording to filtered trials."""

from dataclasses import dataclass, field

import numpy as np

from padacli.signals.recording import Recording
from padacli.signals.trials import NO_LABEL, Trials
from padacli.steps.step import Step


@dataclass(eq=False)
class Epoching(Step):
    channels: list[str]  # of the trials that it gives
    also_read: list[str]  # further channels, whose gaps divide a recording into the same segments as in training
    classes: dict[str, list[str]]  # name → markers
    band: list[float]  # Hz
    notch: list[float]
    sfreq: float
    window: list[float]  # seconds from the cue
    drop_marked: list[str]
    patch: bool = True  # a channel that is absent or drops out is given as zeros, for the repair to fill
    extrapolate: bool = True  # see `Filtering`
    remove_mains: bool = True
    cues: list[str] = field(default_factory=list)  # markers that start unlabelled trials

    def transform(self, data: Recording) -> Trials:
        """A trial per usable cue, in the recording's unit. Ids count the cues from 1."""
        # Slow to import, and not needed by those who enter the decoder at the dataset.
        from padacli.epoching.cues import epoch_window, find_epochs, window_length
        from padacli.epoching.cutting import Filtering, cut_epochs
        from padacli.epoching.new_recordings import load_by_name
        from padacli.recordings.cut_trials import UNLABELLED
        from padacli.recordings.gdf_codes import UNKNOWN_CUE
        from padacli.recordings.markers import labels_by_marker, marker_key

        band = (self.band[0], self.band[1])
        window = (self.window[0], self.window[1])
        classes = {name: tuple(markers) for name, markers in self.classes.items()}
        labelled = labels_by_marker(classes)
        classes[""] = tuple(cue for cue in (*self.cues, UNKNOWN_CUE, UNLABELLED) if marker_key(cue) not in labelled)
        epochs = find_epochs(data, {"": classes}, self.drop_marked)[""]
        if epochs:
            epoch_window(data, window, self.sfreq)
            signals = load_by_name(data, self.channels, self.also_read, may_lack=self.patch)
            filtering = Filtering(
                band,
                tuple(self.notch),
                self.sfreq,
                patch=self.patch,
                extrapolate=self.extrapolate,
                remove_mains=self.remove_mains,
            )
            cut_epochs(epochs, data, self.channels, signals, window, filtering)

        kept = [epoch for epoch in epochs if not epoch.dropped]
        X = np.empty((len(kept), len(self.channels), window_length(window, self.sfreq)), np.float32)
        for row, epoch in zip(X, kept, strict=True):
            row[:] = epoch.data[: len(self.channels)]
        return Trials(
            X,
            self.channels,
            self.sfreq,
            band,
            tmin=window[0],
            y=np.array([epoch.label if epoch.label < len(self.classes) else NO_LABEL for epoch in kept], int),
            classes=list(self.classes),
            ids=[epoch.id for epoch in kept],
            dropped={epoch.id: epoch.dropped for epoch in epochs if epoch.dropped},
        )
