"""Bringing a recording in another unit into line with the training trials."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from padacli.errors import PadaError
from padacli.signals.trials import RESCALED, Trials
from padacli.steps.flat_channels import usual_sd
from padacli.steps.step import Step, learnt

_PREFIX = 1000.0  # from one unit to the next
_DAY_TO_DAY = 4.0  # by how much one person's amplitude may differ, either way
_IMPLAUSIBLE = 8.0
_FEWEST_TO_REFUSE = 5  # trials; fewer may all be wild, and are left to the repair


@dataclass(eq=False)
class Units(Step):
    """A unit belongs to a recording, so this step alone judges the trials that it is given together."""

    unit_sd: np.ndarray = learnt()  # (channels,), in the unit of most training trials

    def fit(self, data: Trials) -> Self:
        """Learn each channel's usual SD. The trials may be of several recordings, which their ids tell apart."""
        parts = [data.select(rows) for rows in rows_by_recording(data).values()]
        counts = [len(part) for part in parts]
        sds = np.repeat([usual_sd(part.X) for part in parts], counts, axis=0)
        self.unit_sd = sds[np.argsort(np.median(sds, axis=1))[len(sds) // 2]]
        factors = [_unit_factor(self._ratio(sd)) for sd in sds]
        self.unit_sd = np.median(sds * np.array(factors)[:, None], axis=0)
        return self

    def transform(self, data: Trials) -> Trials:
        """The trials of one recording, in the unit of training. A difference that no unit explains is refused."""
        factor = self.factor(data)
        if factor == 1:
            return data
        rescaled = data.with_samples(data.X * np.float32(factor))
        return rescaled.with_faults([{RESCALED: [f"× {factor:g}"]}] * len(data))

    def factor(self, data: Trials) -> float:
        """The power of 1,000 that `transform` multiplies these trials by."""
        if not len(data):
            return 1.0
        ratio = self._ratio(usual_sd(data.X))
        factor = _unit_factor(ratio)
        if len(data) >= _FEWEST_TO_REFUSE and not 1 / _IMPLAUSIBLE < ratio * factor < _IMPLAUSIBLE:
            raise PadaError(
                f"its signal is {ratio:.3g} times that of the training trials, which no change of unit explains; "
                "check its unit and gain, or leave it out"
            )
        return factor

    def _ratio(self, sd: np.ndarray) -> float:
        """How many times larger than usual the median channel is; 1 if that is no matter of the unit."""
        is_live = (self.unit_sd > 0) & (sd > 0)
        if not is_live.any():
            return 1.0
        ratios = np.sort(sd[is_live] / self.unit_sd[is_live])
        # If a good share of the channels is as usual, the others are faulty and the unit is the same.
        if 3 * np.sum(np.abs(np.log(ratios)) < np.log(_DAY_TO_DAY)) >= len(ratios):
            return 1.0
        return float(ratios[len(ratios) // 2])


def rows_by_recording(trials: Trials) -> dict[str, np.ndarray]:
    """The indices of each recording's trials, by the start of their ids."""
    rows = defaultdict(list)
    for index, name in enumerate(trials.ids or [""] * len(trials)):
        rows[name.rpartition("/")[0]].append(index)
    return {recording: np.array(own) for recording, own in rows.items()}


def _unit_factor(ratio: float) -> float:
    factor = _PREFIX ** -round(np.log(ratio) / np.log(_PREFIX))
    return factor if 1 / _DAY_TO_DAY < ratio * factor < _DAY_TO_DAY else 1.0
