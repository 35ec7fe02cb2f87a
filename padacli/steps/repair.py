"""Finding each trial's faulty channels and filling them, before the reference and ICA can spread the damage."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from padacli.cleaning.faults import find_faults
from padacli.cleaning.filling import fill
from padacli.cleaning.norms import Norms, fit_norms
from padacli.signals.trials import HOPELESS, Faults, Trials
from padacli.steps.step import Step, learnt


@dataclass(eq=False)
class Repair(Step):
    """Its arrays are those of `Norms`."""

    spectrum: np.ndarray = learnt()
    edges: np.ndarray = learnt()
    power: np.ndarray = learnt()
    highest_power: np.ndarray = learnt()
    precision: np.ndarray = learnt()
    residual: np.ndarray = learnt()
    limit: np.ndarray = learnt()
    broad_limit: np.ndarray = learnt()
    distance: np.ndarray = learnt()

    def fit(self, data: Trials) -> Self:
        """Learn what sound channels look like. Each channel must be sound in most of the trials."""
        norms = fit_norms(data.X, data.y if len(data.y) else None, data.sfreq, data.band)
        for each in fields(Norms):
            setattr(self, each.name, getattr(norms, each.name))
        vars(self).pop("_norms", None)
        return self

    def transform(self, data: Trials) -> Trials:
        """Fill the dead, noisy, popping and bridged channels, and name them in `faults`. A missing one is all zeros.

        Only where a trial has no channel left are they `lost`.
        """
        X = np.empty(data.X.shape, np.float32)
        lost = np.zeros(X.shape[:2], bool)
        faults = []
        for index, trial in enumerate(data.X):
            coefficients = self._norms.coefficients(trial)
            found = find_faults(coefficients, self._norms)
            X[index], popped = fill(trial, coefficients, found, self._norms, data.sfreq)
            lost[index] = len(found.dead) == len(trial)
            rows = {
                "dead": found.dead,
                "noisy": [row for row in found.noisy if row not in popped],
                "pop": popped,
                "bridged": [row for group in found.bridged for row in group],
            }
            named: Faults = {fault: [data.channels[row] for row in sorted(own)] for fault, own in rows.items() if own}
            if found.hopeless:
                named[HOPELESS] = []
            faults.append(named)
        return replace(data, X=X, lost=lost).with_faults(faults)

    @cached_property
    def _norms(self) -> Norms:
        return Norms(**{each.name: getattr(self, each.name) for each in fields(Norms)})
