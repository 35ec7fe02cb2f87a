"""Another run's pretrained models as the start for new subjects, and whether a subject suits one."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from padacli.errors import PadaError, UsageError, listing
from padacli.settings import Settings
from padacli.signals.movements import movement
from padacli.signals.signatures import find_trials, signatures
from padacli.storage import shipped
from padacli.storage.dataset import Dataset, FoldSummary, TaskInfo
from padacli.storage.files import fingerprint
from padacli.storage.run import PretrainedRecord, Run, read_signatures
from padacli.training.pretraining import ANY_TASK, Start

logger = logging.getLogger(__name__)

_OWN = {"seeds", "calibration", "adapt"}  # the settings that are the new call's, not the pretrained run's
_OF_PRETRAINING = {"protocol", "groups"}  # a study file may hold them for the call that pretrains


class PretrainedRun:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.is_shipped = shipped.is_shipped(folder)
        self.records = self._read_records()
        self._told: set[str] = set()
        if not self.records:
            raise PadaError(
                f"{folder}: no pretrained model here; `pada train DATA.h5 --protocol pooled` makes one, "
                f"and --from {shipped.NAME} comes with pada"
            )
        self._first = next(iter(self.records.values()))
        if any(
            (each.settings, each.code) != (self._first.settings, self._first.code) for each in self.records.values()
        ):
            raise PadaError(f"{folder} mixes pretrained models of two settings; train all of it with --overwrite")
        # Of whom it knows; more seeds leave it the same.
        self.fingerprint = fingerprint(
            sorted({fingerprint(each.task, each.subjects) for each in self.records.values()})
        )

    def _read_records(self) -> dict[Path, PretrainedRecord]:
        return Run(shipped.FOLDER if self.is_shipped else self.folder).pretrained_records()

    def settings(self, asked: Settings) -> Settings:
        """Its own, with the seeds, calibration and adaptation that were asked for."""
        if asked.insists_on(("train", "search")):
            raise UsageError("--from trains nothing, so it has nothing to search; give --search to the pretraining")
        asked = asked.changed("train", search=None)
        inherited = {name: dict(values) for name, values in self._first.settings.items() if name != "preprocess"}
        for section, values in inherited.items():
            given = getattr(asked, section).model_dump(mode="json", exclude_unset=True, exclude_none=True)
            for name in sorted(given.keys() & values.keys() - _OWN - {"epochs", "base"}):
                if given[name] != values[name] and (name not in _OF_PRETRAINING or asked.insists_on((section, name))):
                    raise UsageError(
                        f"{self.folder} was pretrained with {name} {values[name]}, not {given[name]}; leave it unset"
                    )
        seeds = sorted({record.seed for record in self.records.values()})
        own = asked.train.model_dump(include=_OWN, exclude_unset=True, exclude_none=True)
        absent = [seed for seed in own.get("seeds", ()) if seed not in seeds]
        if absent:
            raise UsageError(f"{self.folder} has seeds {listing(seeds)}, not {listing(absent)}")
        inherited["train"] |= {
            "base": self.folder,
            "seeds": seeds[:1] if self.is_shipped else seeds,
            "adapt": False,
        } | own
        validated = Settings.model_validate(inherited)
        return asked.model_copy(update={section: getattr(validated, section) for section in inherited})

    def start(self, fold: FoldSummary, seed: int) -> Start:
        """Of the models for the fold's task that have not met its subject, the one that learnt from most trials."""
        suited = {path: each for path, each in self.records.items() if each.seed == seed and suits(each, fold)}
        if len({each.task for each in suited.values()}) > 1:
            suited = {path: each for path, each in suited.items() if each.task == fold.key.task}
        if not suited:
            offered = dict.fromkeys(f"{each.task} ({listing(each.classes)})" for each in self.records.values())
            raise PadaError(
                f"its task and classes ({listing(fold.task.classes)}) match none of {self.folder}: "
                f"{listing(offered)}; name them alike with --events"
            )
        path = max(suited, key=lambda path: (not _met_as(suited[path], fold), sum(suited[path].sizes)))
        self._tell_of_new_classes(suited[path], list(fold.task.classes))
        return Start(path, suited[path].key)

    def _tell_of_new_classes(self, pretrained: PretrainedRecord, classes: list[str]) -> None:
        new = [name for name in classes if movement(name) not in map(movement, pretrained.classes)]
        if not set(new) <= self._told:
            self._told.update(new)
            logger.warning(
                f"{self.folder} knows {listing(pretrained.classes)}, so {listing(new)} must be learnt from each "
                "subject's own trials; if a class is one of those, name it so with --events"
            )


def check_unseen(
    path: Path, pretrained: PretrainedRecord, dataset: Dataset, fold: FoldSummary, is_member: bool
) -> None:
    """Refuse a subject whose trials the model has learnt from, unless they are meant to be among its members.

    A subject without test trials gets no score, and may be anyone.
    """
    if not fold.n_test:
        return
    met = _met_as(pretrained, fold)
    name = fold.key.subject
    if not is_member and name.casefold() in map(str.casefold, met):
        raise PadaError(
            "the pretrained model was trained on this subject, so a score would not be a new person's; "
            "use --protocol cohort, or rename the subject if it is somebody else"
        )
    owners = np.repeat(list(pretrained.subjects), pretrained.sizes)
    for side in dataset.sides(fold.key):
        rows = find_trials(signatures(dataset.trials(fold.key, side), pretrained.window), read_signatures(path))
        met += owners[rows[rows >= 0]].tolist()
    twins = [other for other in dict.fromkeys(met) if other != name]
    if twins:
        raise PadaError(
            f"shares a recording with {listing(twins)}, whom the model has learnt from, so a score would be too good; "
            "exclude one, or use --split none for a decoder that is not scored"
        )


def suits(pretrained: PretrainedRecord, fold: FoldSummary) -> bool:
    """Whether the model has the fold's classes, or learns any."""
    has_same = sorted(map(movement, pretrained.classes)) == sorted(map(movement, fold.task.classes))
    return has_same or pretrained.task == ANY_TASK


def check_preprocessed_alike(pretrained: PretrainedRecord, task: TaskInfo, reference: list[str]) -> None:
    """Refuse another band, window, rate or reference than the model learnt from."""
    theirs = pretrained.settings["preprocess"]
    needed = _options(theirs["band"], pretrained.window, pretrained.sfreq, theirs["reference"])
    own = _options(task.band, task.window, task.sfreq, reference)
    if own.casefold() != needed.casefold():
        raise PadaError(f"the pretrained model's data had {needed}, and these have {own}; preprocess them alike")


def _options(band: Sequence[float], window: Sequence[float], sfreq: float, reference: list[str]) -> str:
    signal = "--band {:g},{:g} --window {:g},{:g} --sfreq {:g}".format(*band, *window, sfreq)
    return f"{signal} --set reference={','.join(sorted(reference))}" if reference else signal


def _met_as(pretrained: PretrainedRecord, fold: FoldSummary) -> list[str]:
    """The model's subjects who have this subject's name or one of their recordings."""
    name = fold.key.subject.casefold()
    hashes = set(fold.input_hashes)
    return [other for other, theirs in pretrained.subjects.items() if other.casefold() == name or hashes & {*theirs}]
