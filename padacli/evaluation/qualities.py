"""What `preprocess` noted about the folds that a run's models were trained on."""

from collections import defaultdict
from collections.abc import Sequence

from padacli.storage.dataset import Dataset, FoldKey, Quality
from padacli.storage.run import ModelRecord, Run


def fold_qualities(run: Run, records: Sequence[ModelRecord]) -> dict[FoldKey, Quality]:
    """Of current models, whose folds are still in their datasets."""
    keys_by_dataset: dict[str, dict[FoldKey, None]] = defaultdict(dict)
    for record in records:
        keys_by_dataset[record.dataset][record.fold_key] = None
    qualities: dict[FoldKey, Quality] = {}
    for link, keys in keys_by_dataset.items():
        qualities |= Dataset(run.follow(link)).qualities(keys)
    return qualities
