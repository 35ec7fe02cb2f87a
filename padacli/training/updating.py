"""A subject's own earlier model, brought up to date with a new day's trials."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from padacli.decoder import Decoder
from padacli.errors import PadaError, listing
from padacli.names import matching
from padacli.signals.movements import movement
from padacli.signals.signatures import find_trials, signatures
from padacli.signals.trials import Trials
from padacli.steps.adaptive import Adaptive
from padacli.steps.calibration import Calibration
from padacli.steps.channel_map import MOST_ABSENT, ChannelMap
from padacli.steps.classifier import Classifier
from padacli.steps.input_filter import InputFilter
from padacli.steps.motor_cap import MotorCap
from padacli.steps.window import Window
from padacli.storage.dataset import Dataset, FoldSummary
from padacli.storage.run import ModelRecord, PretrainedRecord, Run, read_signatures
from padacli.training.any_cap import AnyCapModel
from padacli.training.fitting import meet_subject
from padacli.training.pretrained import PretrainedRun, suits
from padacli.training.pretraining import Start

_OTHERS = ""  # stands for all the subjects whom a model was pretrained on


class EarlierRun(PretrainedRun):
    """Each model is a pretrained one for its own subject."""

    def _read_records(self) -> dict[Path, PretrainedRecord]:
        return {path: _as_pretrained(record) for path, record in Run(self.folder).records().items()}

    def own_start(self, fold: FoldSummary, seed: int, subjects: Sequence[str]) -> Start:
        """The model of the fold's subject. If the run and the new `subjects` are one person each, names may differ."""
        known = list(dict.fromkeys(next(iter(each.subjects)) for each in self.records.values()))
        names = known if len(known) == len(subjects) == 1 else matching(fold.key.subject, known)
        if len(names) != 1:
            raise PadaError(f"{self.folder} has no model of this subject to update; it has {listing(known)}")
        own = {path: each for path, each in self.records.items() if names[0] in each.subjects and each.seed == seed}
        suited = [path for path, each in own.items() if suits(each, fold)]
        if not suited:
            tasks = listing(dict.fromkeys(each.task for each in own.values()))
            raise PadaError(f"its classes are not those of its earlier model ({tasks}); name them alike with --events")
        path = max(suited, key=lambda path: own[path].task == fold.key.task)
        return Start(path, own[path].key)


def check_new_trials(path: Path, earlier: PretrainedRecord, dataset: Dataset, fold: FoldSummary) -> None:
    """Refuse trials that the earlier model has learnt from: they would count twice, or leak into the score."""
    for side in dataset.sides(fold.key):
        rows = find_trials(signatures(dataset.trials(fold.key, side), earlier.window), read_signatures(path))
        if rows.max(initial=-1) >= 0:
            raise PadaError(
                f"its earlier model has already learnt from {sum(rows >= 0)} of these trials; "
                "preprocess the new recordings alone"
            )


def updated(earlier: Decoder, record: PretrainedRecord, trials: Trials, prior_variance: float) -> Decoder:
    """Aligned to the new trials, and with a last layer fitted to them and to those of its earlier calibrations."""
    order = [[*map(movement, record.classes)].index(movement(name)) for name in trials.classes]
    calibration = Calibration(prior_variance, order)
    if earlier.find(Calibration):
        calibration = replace(earlier.step(Calibration).continued(order), prior_variance=prior_variance)
    cap = earlier.find(MotorCap)
    if cap is None:
        steps = [step for step in earlier.from_dataset().steps if not isinstance(step, Adaptive)]
        if earlier.find(ChannelMap) is None:
            steps.insert(0, ChannelMap(record.input_channels))
        return meet_subject(Decoder(steps), trials, calibration)
    absent = [name for name in cap.channels if name not in trials.channels]
    if len(absent) > MOST_ABSENT * len(cap.channels):
        raise PadaError(f"lacks {listing(absent)} of its earlier cap; calibrate anew from the pretrained model")
    window = earlier.step(Window)
    low, high = earlier.step(InputFilter).band
    model = AnyCapModel(earlier.step(Classifier), cap.sites, (window.start, window.stop), (low, high))
    return model.recalibrated(trials, cap, calibration)


def _as_pretrained(record: ModelRecord) -> PretrainedRecord:
    return PretrainedRecord(
        task=record.task,
        seed=record.seed,
        settings=record.settings,
        code=record.code,
        subjects={record.subject: [], _OTHERS: []},
        sizes=[record.n_train, record.n_from_others],
        input_channels=record.input_channels,
        classes=list(record.classes),
        sfreq=record.sfreq,
        window=record.window,
        n_samples=record.n_samples,
        input_band=record.input_band,
        key=record.key,
    )
