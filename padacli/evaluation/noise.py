"""Scoring a run on test trials with noise added."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from padacli.batch import Batch
from padacli.config import NoiseSettings
from padacli.evaluation.metrics import score
from padacli.evaluation.trained import Tested, model_columns, over_models
from padacli.models.decoder import Decoder
from padacli.models.input_filter import band_limit
from padacli.sampling import derive_seed
from padacli.storage import tables
from padacli.storage.dataset import Trials
from padacli.storage.run import ModelRecord, Run


@dataclass(frozen=True)
class Noisy:
    clean: tables.Row
    rows: list[tables.Row]


def noise_test_run(run: Run, settings: NoiseSettings, batch: Batch) -> Tested[Noisy]:
    """Writes noise.csv in the run, keeping the other kinds and levels measured on the same models."""
    tested = over_models(run, partial(_score_in_noise, settings), f"noise-test {run.folder}", batch)
    if tested.results:
        path = run.folder / tables.NOISE
        rows = [row for each in tested.results for row in each.rows]
        calls = {
            f"{settings.kind} {level}": {"repeats": settings.repeats, "seed": settings.seed}
            for level in settings.levels
        }
        earlier = tables.read_note(path)
        if earlier and earlier["models"] == tested.note["models"]:
            old = tables.read_table(path, tables.NOISE_COLUMNS)
            rows = [row for row in old if f"{row['kind']} {row['level']}" not in calls] + rows
            calls = earlier["noise"] | calls
        tables.write_table(path, tables.NOISE_COLUMNS, rows, tested.note | {"noise": calls})
    return tested


def unit_noise(shape: tuple[int, ...], record: ModelRecord, settings: NoiseSettings, repeat: int) -> np.ndarray:
    """Noise of deviation 1, which z-scoring made each channel's training deviation. No model or seed enters it."""
    rng = np.random.default_rng(derive_seed(*record.fold_key, settings.kind, settings.seed, repeat))
    noise = rng.standard_normal(shape, np.float32)
    if settings.kind == "in-band":
        noise = band_limit(noise, record.sfreq, (record.input_band[0], record.input_band[1]))
        noise /= noise.std()
    return noise


def _score_in_noise(settings: NoiseSettings, record: ModelRecord, decoder: Decoder, test: Trials) -> Noisy:
    clean = model_columns(record) | score(test.y, decoder.probabilities(test.X))
    rows = []
    for repeat in range(settings.repeats):
        noise = unit_noise(test.X.shape, record, settings, repeat)
        for level in settings.levels:
            scores = score(test.y, decoder.probabilities(test.X + level * noise)) if level else {}
            rows.append(clean | scores | {"kind": settings.kind, "level": level, "repeat": repeat})
    return Noisy(clean, sorted(rows, key=lambda row: row["level"]))
