"""From the aligned electrodes of any cap to the sites that a pretrained model reads."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from padacli.signals.trials import Trials
from padacli.steps.step import Step, learnt


@dataclass(frozen=True, eq=False)
class OnSites(Trials):
    cap: Trials | None = None  # the same trials on all their own electrodes


@dataclass(eq=False)
class SiteMap(Step):
    group: ClassVar[str] = "sites"

    sites: list[str]
    matrix: np.ndarray = learnt()  # (sites, channels); zeros for a site without an electrode

    def transform(self, data: Trials) -> OnSites:
        """matrix · X"""
        X = self.matrix @ data.X
        return OnSites(X, self.sites, data.sfreq, data.band, data.tmin, data.y, data.classes, data.ids, cap=data)
