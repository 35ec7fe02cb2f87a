"""Several dataset files, read as one."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from padacli.errors import UsageError, listing
from padacli.storage.dataset import COHORT_SETTINGS, Dataset, FoldKey

logger = logging.getLogger(__name__)


def open_datasets(paths: Sequence[Path]) -> tuple[dict[FoldKey, Dataset], dict[str, Any]]:
    folds: dict[FoldKey, Dataset] = {}
    datasets = [Dataset(path) for path in paths]
    settings = [
        {name: each.settings[name] for name in each.settings if name not in COHORT_SETTINGS} for each in datasets
    ]
    for dataset, own in zip(datasets, settings, strict=True):
        if own != settings[0]:
            changes = listing(changed_settings({"preprocess": settings[0]}, {"preprocess": own}), most=3)
            raise UsageError(
                f"{paths[0]} and {dataset.path} were preprocessed differently ({changes}); train them as two runs"
            )
        if dataset.failed_subjects:
            logger.warning(f"{dataset.path} lacks {listing(dataset.failed_subjects)}, which failed in preprocessing")
        for key in dataset.fold_keys():
            if folds.setdefault(key, dataset) is not dataset:
                raise UsageError(f"{key} is in both {folds[key].path} and {dataset.path}; pass each subject once")
    return {key: folds[key] for key in sorted(folds, key=FoldKey.order)}, settings[0]


def check_whole_cohort(folds: dict[FoldKey, Dataset], protocol: str) -> None:
    datasets = dict.fromkeys(folds.values())
    given = {key.subject for key in folds} | {name for each in datasets for name in each.failed_subjects}
    if absent := [name for each in datasets for name in each.other_shards_subjects if name not in given]:
        raise UsageError(
            f"--protocol {protocol} learns from the other subjects, and {listing(dict.fromkeys(absent), most=3)} "
            "are in other shards' files; pass all the files at once"
        )


def changed_settings(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [
        f"{name} {value}, not {new[section].get(name)}"
        for section in sorted(old.keys() & new.keys(), reverse=True)
        for name, value in old[section].items()
        if value != new[section].get(name)
    ]
