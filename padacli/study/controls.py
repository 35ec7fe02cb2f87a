"""Repeating a study's first run in ways that should not decode."""

import logging
from collections.abc import Sequence
from pathlib import Path

from padacli.errors import PadaError, listing
from padacli.evaluation.controls import BEFORE_CUE, EYE_BAND_ENDS, EYES, SHUFFLED, judge
from padacli.evaluation.scoring import evaluate_run
from padacli.jobs.batch import Batch
from padacli.preprocessing.cohort import preprocess_cohort
from padacli.recordings.cohort import find_cohort
from padacli.settings import Settings
from padacli.settings.preprocess import EYE_CHANNELS
from padacli.settings.train import TrainSettings
from padacli.storage import tables
from padacli.storage.files import fingerprint
from padacli.storage.freshness import Existing, audit_run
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
    audit = audit_run(study)
    rows = []
    for name, changed in _variants(settings, *audit.current[0].window).items():
        data = folder / f"{name}.h5"
        run = Run(folder / name)
        try:
            made = preprocess_cohort(raw, data, changed.preprocess, subjects, existing=existing, batch=batch)
            if not made.subjects:
                raise PadaError(made.failures[0].message)
            for failure in train_run([data], run, changed, (), (1, 1), existing, batch, device, made.subjects).failures:
                raise PadaError(failure.message)
            left_out = made.failures
            if not audit_run(run).has_current(tables.SCORES):
                left_out += evaluate_run(run, batch).failures
            if left_out:
                logger.warning(f"the {name} control lacks {listing(e.name for e in left_out)}: {left_out[0].message}")
            rows += judge(name, run, study, settings.preprocess.band[0])
        except PadaError as error:
            rows += judge(name, _without_paths(str(error), raw, settings, folder), study, settings.preprocess.band[0])
    about = {"models": audit.fingerprint, "findings": fingerprint(rows)}
    tables.write_table(study.folder / tables.CONTROLS, tables.CONTROL_COLUMNS, rows, about)
    return rows


def _without_paths(message: str, raw: str, settings: Settings, folder: Path) -> str:
    """A finding is stored, and a path can name a person."""
    labels = [source.origin.label for sources in find_cohort(raw, settings.preprocess).values() for source in sources]
    for label in sorted(labels, key=len, reverse=True):
        message = message.replace(label, "a recording")
    if message.startswith(f"{raw}:"):
        message = f"the recordings{message.removeprefix(raw)}"
    return message.replace(str(folder), folder.name)


def _variants(settings: Settings, start: float, end: float) -> dict[str, Settings]:
    # A pretrained model takes one window and channel set only, so two of the controls start from scratch instead.
    alone = settings.changed("train", base=None, protocol=TrainSettings().protocol) if settings.train.base else settings
    # Covariances are blind to the direction of a glance, and a mirror would not reverse a bipolar eye channel.
    glances = TrainSettings(
        model="waveform",
        protocol=alone.train.protocol,
        groups=alone.train.groups,
        input_filter=False,
        whiten=False,
        mirror="never",
    )
    eyes = settings.model_copy(update={"train": glances}).changed(
        "preprocess",
        channels=(EYE_CHANNELS,),
        central_channels=None,
        reference=(),
        notch=(),
        ica=False,
        repair=False,  # it would take a glance for a pop
        reject=None,
        band=(min(settings.preprocess.band[0], 0.5), EYE_BAND_ENDS),
        sfreq=_EYE_RATE,
    )
    cue = min(start, 0.0)
    return {
        SHUFFLED: settings.changed("preprocess", shuffle_labels=True),
        EYES: eyes,
        BEFORE_CUE: alone.changed(
            "preprocess", window=(cue - min(end - start, _BEFORE_CUE_SECONDS), cue), baseline=None
        ),
    }
