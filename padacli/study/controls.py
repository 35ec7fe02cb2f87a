"""Repeating a study's first run in ways that should not decode."""

import logging
from collections.abc import Sequence
from pathlib import Path

from padacli.errors import PadaError, listing
from padacli.evaluation.controls import BEFORE_CUE, EYE_BAND_ENDS, EYES, SHUFFLED, judge
from padacli.evaluation.scoring import evaluate_run
from padacli.jobs.batch import Batch, Failure
from padacli.preprocessing.cohort import preprocess_cohort
from padacli.settings import Settings
from padacli.settings.preprocess import EYE_CHANNELS
from padacli.settings.train import TrainSettings
from padacli.storage import tables
from padacli.storage.files import Existing, fingerprint
from padacli.storage.run import Run
from padacli.training.runs import train_run

logger = logging.getLogger(__name__)

_BEFORE_CUE_SECONDS = 2.0  # more would reach the last trial's imagery in most designs
_EYE_RATE = 20.0  # Hz


def run_controls(
    study: Run,
    settings: Settings,
    raw: str,
    folder: Path,
    subjects: Sequence[str],
    existing: Existing,
    batch: Batch,
    device: str,
) -> list[tables.Row]:
    """Writes controls.csv in the study's run, and keeps the control datasets and runs in `folder`."""
    rows = []
    start, end = next(iter(study.records().values())).window
    for name, changed in _variants(settings, start, end).items():
        data, run = folder / f"{name}.h5", Run(folder / name)
        try:
            made = preprocess_cohort(raw, data, changed.preprocess, subjects, existing=existing, batch=batch)
            if not made.current:
                raise PadaError(made.failures[0].message)
            if failures := train_run([data], run, changed, existing=existing, batch=batch, device=device).failures:
                raise PadaError(failures[0].message)
            unscored: list[Failure] = [] if run.has_current(tables.SCORES) else evaluate_run(run, batch).failures
            if left_out := made.failures + unscored:
                logger.warning(f"the {name} control lacks {listing(e.name for e in left_out)}: {left_out[0].message}")
            rows += judge(name, run, study, settings.preprocess.band[0])
        except PadaError as error:
            rows += judge(name, str(error), study, settings.preprocess.band[0])
    about = {"models": study.models_fingerprint(), "findings": fingerprint(rows)}
    tables.write_table(study.folder / tables.CONTROLS, tables.CONTROL_COLUMNS, rows, about)
    return rows


def _variants(settings: Settings, start: float, end: float) -> dict[str, Settings]:
    def varied(train: TrainSettings, **preprocess: object) -> Settings:
        return settings.model_copy(
            update={"train": train, "preprocess": settings.preprocess.model_copy(update=preprocess)}
        )

    # A pretrained base takes one window and channel set only, so these two start from scratch instead.
    train, cue = settings.train, min(start, 0.0)
    alone = train.model_copy(update={"base": None, "protocol": "subject"}) if train.base else train
    eyes = {"channels": (EYE_CHANNELS,), "central_channels": None, "reference": (), "notch": (), "ica": False}
    # Covariances are blind to the direction of a glance, and a mirror would not reverse a bipolar eye channel.
    plain = {"input_filter": False, "whiten": False, "mirror": "never"}
    glances = TrainSettings.model_validate(
        {"model": "waveform", "protocol": alone.protocol, "groups": alone.groups} | plain
    )
    return {
        SHUFFLED: varied(train, shuffle_labels=True),
        EYES: varied(
            glances,
            **eyes,
            band=(min(settings.preprocess.band[0], 0.5), EYE_BAND_ENDS),
            sfreq=_EYE_RATE,
        ),
        BEFORE_CUE: varied(alone, window=(cue - min(end - start, _BEFORE_CUE_SECONDS), cue)),
    }
