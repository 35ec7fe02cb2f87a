"""Removing mains hum, at whichever of 50 and 60 Hz and their harmonics a trial has any."""

from dataclasses import dataclass

import numpy as np

from padacli.cleaning.mains import remove_mains
from padacli.signals.trials import MAINS, Faults, Trials
from padacli.steps.step import Step


@dataclass(eq=False)
class Mains(Step):
    def transform(self, data: Trials) -> Trials:
        """Subtract each trial's hum, and name its frequencies in `faults`."""
        X = np.empty(data.X.shape, np.float32)
        faults: list[Faults] = []
        for index, trial in enumerate(data.X):
            X[index], found = remove_mains(trial, data.sfreq)
            faults.append({MAINS: [f"{hz:g} Hz" for hz in found]} if found else {})
        return data.with_samples(X).with_faults(faults)
