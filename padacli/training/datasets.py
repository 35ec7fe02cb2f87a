"""Several dataset files, read as one."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from padacli.errors import UsageError, listing
from padacli.storage.dataset import Dataset, FoldKey
from padacli.storage.freshness import changed_settings

logger = logging.getLogger(__name__)

Folds = Mapping[FoldKey, Dataset]


class Datasets(NamedTuple):
    files: list[Dataset]
    folds: Folds  # in natural order
    settings: dict[str, Any]  # of preprocessing, which they share

    @property
    def failed_subjects(self) -> set[str]:
        """Those whom preprocessing could not deliver."""
        return {name for each in self.files for name in each.about.failed_subjects}

    def check_whole_cohort(self, protocol: str) -> None:
        """Refuse some shards' files without the rest."""
        given = {key.subject for key in self.folds} | self.failed_subjects
        absent = [name for each in self.files for name in each.about.other_shards_subjects if name not in given]
        if absent:
            raise UsageError(
                f"--protocol {protocol} learns from the other subjects, and {listing(dict.fromkeys(absent), most=3)} "
                "are in other shards' files; pass all the files at once"
            )


def open_datasets(paths: Sequence[Path], alike: bool = True) -> Datasets:
    """They must hold each subject once and, if they are to be `alike`, have been preprocessed so."""
    files = [Dataset(path) for path in paths]
    first = files[0].about
    folds: dict[FoldKey, Dataset] = {}
    for dataset in files:
        about = dataset.about
        if alike and (about.signal_settings, about.code) != (first.signal_settings, first.code):
            changes = changed_settings({"": first.signal_settings}, {"": about.signal_settings})
            raise UsageError(
                f"{paths[0]} and {dataset.path} were preprocessed differently, with {changes}; train them as two runs"
            )
        if about.failed_subjects:
            logger.warning(f"{dataset.path} lacks {listing(about.failed_subjects)}, which failed in preprocessing")
        for key in dataset.fold_keys():
            if folds.setdefault(key, dataset) is not dataset:
                raise UsageError(f"{key} is in both {folds[key].path} and {dataset.path}; pass each subject once")
    return Datasets(files, {key: folds[key] for key in sorted(folds, key=FoldKey.order)}, first.signal_settings)
