"""Scoring a run on degraded test trials."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import UsageError, unknown
from padacli.evaluation.channel_faults import CHANNEL_FAULTS
from padacli.evaluation.degradations import KINDS, Scene
from padacli.evaluation.metrics import score
from padacli.evaluation.trained import Tested, TrainedModel, over_models
from padacli.jobs.batch import Batch
from padacli.sampling import derive_seed
from padacli.settings.noise import NoiseSettings
from padacli.signals.bands import occupied_band
from padacli.signals.trials import Trials
from padacli.steps.epoching import Epoching
from padacli.steps.ica import Ica
from padacli.steps.mains import Mains
from padacli.steps.reference import Reference
from padacli.steps.units import Units
from padacli.steps.unmixing import as_recorded
from padacli.storage import tables
from padacli.storage.dataset import Dataset
from padacli.storage.run import Run


@dataclass(frozen=True)
class Noisy:
    clean: tables.Row
    rows: list[tables.Row]


def noise_calls(settings: NoiseSettings) -> dict[str, dict[str, Any]]:
    """What noise.csv's note says of each kind and level."""
    for kind in settings.kind:
        if kind not in KINDS and kind not in CHANNEL_FAULTS:
            raise UsageError(unknown("kind of noise", kind, [*KINDS, *CHANNEL_FAULTS]))
        if kind in CHANNEL_FAULTS and max(settings.levels) > 1:
            raise UsageError(f"a level of {kind} is a share of the channels, so at most 1")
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
    band = cache(partial(occupied_band, train.X, train.sfreq, train.band))
    scene = Scene(test.X, test.channels, np.asarray(test.std), test.sfreq, band, settings.mains)
    clean = model.columns | score(test.y, model.from_dataset.probabilities(test))
    recorded = cache(partial(_recorded, model, test))
    rows = []
    for kind in settings.kind:
        trials, decoder = recorded() if kind in CHANNEL_FAULTS else (test, model.from_dataset)
        for repeat in range(settings.repeats):
            rng = np.random.default_rng(derive_seed(*model.record.fold_key, kind, settings.seed, repeat))
            degraded = CHANNEL_FAULTS[kind](trials, rng) if kind in CHANNEL_FAULTS else KINDS[kind](scene, rng)
            for level in settings.levels:
                noisy = score(test.y, decoder.probabilities(trials.with_samples(degraded(level)))) if level else {}
                rows.append(clean | noisy | {"kind": kind, "level": level, "repeat": repeat})
    return Noisy(clean, sorted(rows, key=lambda row: (row["kind"], row["level"])))


def _recorded(model: TrainedModel, test: Trials) -> tuple[Trials, Decoder]:
    """The test trials on the recorded channels, filtered, and the steps that follow."""
    dataset = Dataset(model.run.follow(model.record.dataset))
    if not test.faults:  # format 1 did not keep what the reference and ICA took away
        return test, model.from_dataset
    decoder = model.decoder
    removed = dataset.removed(model.record.fold_key)
    recorded = as_recorded(test, removed, decoder.step(Epoching).channels, decoder.step(Reference), decoder.step(Ica))
    return recorded, Decoder([step for step in decoder.steps if not isinstance(step, Epoching | Mains | Units)])
