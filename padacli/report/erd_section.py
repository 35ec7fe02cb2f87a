"""Event-related desynchronisation per class at C3 and C4, from what `preprocess` stored in a run's datasets."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from padacli.errors import counted
from padacli.evaluation.qualities import fold_qualities
from padacli.preprocessing.erd import BASELINE_START, SITES, erd_times
from padacli.report.canvas import Drawn, colour_bar, finish, label_outer, legend, line_style, panels, signed_map
from padacli.report.metric import mean_and_sd
from padacli.report.plain_tables import PaperTable
from padacli.report.section import Section
from padacli.signals.time_frequency import FREQUENCIES, WINDOW_SECONDS, mean_of_known
from padacli.storage.freshness import Audit

NO_ERD = "No desynchronisation is shown: it needs C3 or C4, half a second before the cue, and a dataset of format 2."

_BANDS = {"mu (8-13 Hz)": (8, 13), "beta (13-30 Hz)": (13, 30)}
_REACTION = 0.5  # seconds from the cue in which the response to seeing it prevails
_LABEL = "Power change (dB)"


@dataclass(frozen=True)
class _Erd:
    """Only the sites and times that some subject has."""

    decibels: dict[str, np.ndarray]  # class → (subjects, sites, frequencies, times)
    sites: list[str]
    times: np.ndarray
    window: tuple[float, float]  # that the table averages

    def in_band(self, name: str, site: str, band: str) -> np.ndarray:
        """(subjects, times), without the subjects that lack it."""
        low, high = _BANDS[band]
        inside = (low <= FREQUENCIES) & (high >= FREQUENCIES)
        courses = mean_of_known(self.decibels[name][:, self.sites.index(site), inside], 1)
        return courses[np.isfinite(courses).any(1)]

    @property
    def method(self) -> str:
        """For a caption."""
        subjects = counted(max(map(len, self.decibels.values())), "subject")
        return (
            f"Each trial's power against its own in up to {-BASELINE_START:g} s before the cue, from "
            f"{WINDOW_SECONDS:g} s Hann windows on the unfiltered recording, as a Laplacian where the cap has the "
            f"neighbours; all trials of {subjects}. −3 dB is a halving."
        )


def erd_section(audit: Audit, task: str) -> Section | None:
    """None where the datasets hold no such measure."""
    erd = _read(audit, task)
    if erd is None:
        return None
    table = _table(erd)
    if not table.values:
        return None
    deepest = min(table.values, key=lambda row: row["mean"])
    finding = "Power at C3 and C4 did not fall below its level before the cue."
    if deepest["mean"] < 0:
        spread = f" ± {deepest['sd']:.1f}" if deepest["n"] > 1 else ""
        finding = (
            f"The largest fall in power is {deepest['mean']:z.1f}{spread} dB, "
            f"for {deepest['class']} in the {deepest['band']} band at {deepest['site']}."
        )
    exhibits = (_courses_figure(erd), table)
    return Section("erd", "Desynchronisation", [finding], exhibits=exhibits, details=[_maps_figure(erd)])


def _read(audit: Audit, task: str) -> _Erd | None:
    records = {record.subject: record for record in audit.current if record.task == task}
    qualities = fold_qualities(audit.run, list(records.values()))
    found = defaultdict(list)
    for record in records.values():
        for name, own in zip(record.classes, qualities[record.fold_key].erd, strict=False):
            found[name].append(own)
    if not found:
        return None
    count = min(each.shape[-1] for own in found.values() for each in own)
    stacked = {name: np.stack([each[..., :count] for each in own]) for name, own in found.items()}
    is_known = np.isfinite(np.concatenate(list(stacked.values())))
    sites = is_known.any((0, 2, 3))
    moments = is_known.any((0, 1, 2))
    if moments.sum() < 2:
        return None
    start, stop = next(iter(records.values())).window
    return _Erd(
        {name: own[:, sites][..., moments] for name, own in stacked.items()},
        [site for site, is_there in zip(SITES, sites, strict=True) if is_there],
        erd_times(count)[moments],
        (max(start, min(_REACTION, stop / 2)), stop),
    )


def _table(erd: _Erd) -> PaperTable:
    during = (erd.times >= erd.window[0]) & (erd.times <= erd.window[1])
    rows = []
    values = []
    for name in erd.decibels:
        for band in _BANDS:
            rows.append([name, band])
            for site in erd.sites:
                subjects = mean_of_known(erd.in_band(name, site, band)[:, during], 1)
                subjects = subjects[np.isfinite(subjects)]
                if not len(subjects):
                    rows[-1].append("-")
                    continue
                mean, sd = mean_and_sd(subjects)
                rows[-1].append(f"{mean:z.2f}" if np.isnan(sd) else f"{mean:z.2f} ± {sd:.2f}")
                values.append({"class": name, "band": band, "site": site, "n": len(subjects), "mean": mean, "sd": sd})
    caption = (
        f"Power from {erd.window[0]:g} to {erd.window[1]:g} s against that before the cue, in dB; "
        "mean ± SD over subjects. Negative values are desynchronisation."
    )
    return PaperTable("power", "Change in band power", caption, ("Class", "Band", *erd.sites), rows, values, 2)


def _courses_figure(erd: _Erd) -> Drawn:
    places = [(site, band) for band in _BANDS for site in erd.sites]
    figure, grid = panels(len(places), 4, 2.0, sharex=True, sharey=True)
    handles = {}
    for axes, (site, band) in zip(grid, places, strict=True):
        for index, name in enumerate(erd.decibels):
            courses = erd.in_band(name, site, band)
            mean = mean_of_known(courses, 0)
            style = line_style(index)
            (handles[name],) = axes.plot(erd.times, mean, markevery=10, ms=3, **style)
            if len(courses) > 1:
                error = np.sqrt(mean_of_known(np.square(courses - mean), 0) / (len(courses) - 1))
                axes.fill_between(erd.times, mean - error, mean + error, color=style["color"], alpha=0.2, lw=0)
        axes.axhline(0, color="#555555", lw=0.6, zorder=0)
        axes.axvline(0, color="#555555", lw=0.6, zorder=0)
        axes.set_title(f"{site}, {band}")
    label_outer(grid, "Time from the cue (s)", _LABEL)
    legend(figure, handles)
    bands = " Bands are standard errors over subjects." if max(map(len, erd.decibels.values())) > 1 else ""
    return finish(figure, "courses", "Mu and beta power over time", erd.method + bands)


def _maps_figure(erd: _Erd) -> Drawn:
    maps = {}
    for name, own in erd.decibels.items():
        for site, decibels in zip(erd.sites, mean_of_known(own, 0), strict=True):
            if np.isfinite(decibels).any():
                maps[f"{name}, {site}"] = decibels
    limit = max(0.5, np.nanquantile(np.abs(list(maps.values())), 0.995))
    figure, grid = panels(len(maps), 4, 1.8, sharex=True, sharey=True)
    for axes, (title, decibels) in zip(grid, maps.items(), strict=True):
        filled = signed_map(axes, erd.times, FREQUENCIES, decibels, limit)
        axes.axvline(0, color="black", lw=0.6)
        axes.set_title(title)
    label_outer(grid, "Time from the cue (s)", "Frequency (Hz)")
    colour_bar(figure, filled, grid, _LABEL)
    return finish(figure, "maps", "Time-frequency maps", f"{erd.method} Dashes outline the falls.")
