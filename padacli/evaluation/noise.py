"""Scoring a run on degraded test trials."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from padacli.errors import UsageError, unknown
from padacli.evaluation.degradations import KINDS, Scene
from padacli.evaluation.metrics import score
from padacli.evaluation.trained import Tested, TrainedModel, over_models
from padacli.jobs.batch import Batch
from padacli.sampling import derive_seed
from padacli.settings.noise import NoiseSettings
from padacli.signals.bands import occupied_band
from padacli.signals.trials import Trials
from padacli.storage import tables
from padacli.storage.run import Run


@dataclass(frozen=True)
class Noisy:
    clean: tables.Row
    rows: list[tables.Row]


def noise_calls(settings: NoiseSettings) -> dict[str, dict[str, Any]]:
    """What noise.csv's note says of each kind and level."""
    for kind in set(settings.kind) - set(KINDS):
        raise UsageError(unknown("kind of noise", kind, KINDS))
    if "channel-loss" in settings.kind and max(settings.levels) > 1:
        raise UsageError("a level of channel-loss is a share of the channels, so at most 1")
    about = settings.model_dump(include={"repeats", "seed", "mains"})
    return {f"{kind} {level}": about for kind in settings.kind for level in settings.levels}


def noise_test_run(run: Run, settings: NoiseSettings, batch: Batch) -> Tested[Noisy]:
    """Writes noise.csv in the run, keeping the other kinds and levels measured on the same models."""
    calls = noise_calls(settings)
    tested = over_models(run, partial(_score_in_noise, settings), f"noise-test {run.folder}", batch)
    if tested.results:
        path = run.folder / tables.NOISE
        rows = [row for each in tested.results for row in each.rows]
        earlier = tables.read_note(path)
        if earlier and earlier["models"] == tested.note["models"]:
            old = tables.read_table(path, tables.NOISE_COLUMNS)
            rows = [row for row in old if f"{row['kind']} {row['level']}" not in calls] + rows
            calls = earlier["noise"] | calls
        tables.write_table(path, tables.NOISE_COLUMNS, rows, tested.note | {"noise": calls})
    return tested


def _score_in_noise(settings: NoiseSettings, model: TrainedModel, train: Trials, test: Trials) -> Noisy:
    def scores(X: np.ndarray) -> dict[str, float]:
        return score(test.y, model.from_dataset.probabilities(test.with_samples(X)))

    band = cache(partial(occupied_band, train.X, train.sfreq, train.band))
    scene = Scene(test.X, test.channels, np.asarray(test.std), test.sfreq, band, settings.mains)
    clean = model.columns | scores(test.X)
    rows = []
    for kind in settings.kind:
        for repeat in range(settings.repeats):
            rng = np.random.default_rng(derive_seed(*model.record.fold_key, kind, settings.seed, repeat))
            degraded = KINDS[kind](scene, rng)
            for level in settings.levels:
                noisy = scores(degraded(level)) if level else {}
                rows.append(clean | noisy | {"kind": kind, "level": level, "repeat": repeat})
    return Noisy(clean, sorted(rows, key=lambda row: (row["kind"], row["level"])))
