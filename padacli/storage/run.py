"""A run: a folder with one safetensors file per fitted model, and the tables scored from them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from padacli.decoder import Decoder
from padacli.errors import PadaError, UsageError, concerning, first_line, listing
from padacli.names import natural_key
from padacli.paths import relative_path
from padacli.settings.model_names import label
from padacli.steps.step import Arrays, StoredSteps, restore_steps
from padacli.storage import migrations
from padacli.storage.dataset import FoldKey
from padacli.storage.files import appearing_whole, check_stamp, stamp
from padacli.storage.tables import RUN_TABLES, read_note

DEFAULT_FOLDER = Path("runs")
OWN_TRAINING_TRIALS = "their labelled training trials"  # the target data that a plain model uses

_MODELS = "models/*/*/fold-*.safetensors"


class CohortInputs(TypedDict):
    """The trials of a task that a model shared by several subjects could learn from."""

    datasets: dict[str, list[int] | None]  # relative to the run → the file's state then
    subjects: list[str]  # empty for all
    with_test: bool
    digest: str


@dataclass(frozen=True)
class ModelRecord:
    """What a model file says of itself."""

    subject: str
    task: str
    fold: int
    seed: int
    settings: dict[str, Any]  # by section; the same throughout a run
    code: str  # the fingerprint of the code that trained it; the same throughout a run
    target_data_used: str  # what the model saw of the tested subject
    recorded_channels: list[str]
    channels: list[str]  # of the dataset
    input_channels: list[str]  # of the model
    classes: dict[str, list[str]]  # name → markers
    sfreq: float
    window: Sequence[float]
    n_samples: int
    n_train: int  # labelled trials of this subject
    n_from_others: int
    mirrored: bool
    ica_components: int
    ica_removed: int
    input_band: Sequence[float]
    dataset: str  # relative to the run
    dataset_state: list[int] | None
    train_digest: str
    test_digest: str | None
    cohort: CohortInputs | None  # under a protocol that learns from the dataset's other subjects
    subjects_wanted: list[str]  # --subjects; empty for all
    seeds_wanted: list[int]
    pretrained_key: str  # empty for a model trained from scratch
    key: str  # changes with anything that would change the weights

    @property
    def fold_key(self) -> FoldKey:
        """The fold that it was trained for."""
        return FoldKey(self.subject, self.task, self.fold)

    @property
    def model(self) -> str:
        """What tables call it."""
        return label(self.settings["train"]["model"])


@dataclass(frozen=True)
class PretrainedRecord:
    """What the file of a model trained on several subjects says of itself."""

    task: str
    seed: int
    settings: dict[str, Any]
    code: str
    subjects: dict[str, list[str]]  # name → hashes of their recordings
    sizes: list[int]  # trials of each
    input_channels: list[str]
    classes: list[str]
    sfreq: float
    window: Sequence[float]
    n_samples: int
    input_band: Sequence[float]
    key: str


@dataclass(frozen=True)
class Run:
    folder: Path

    def model_path(self, key: FoldKey, seed: int) -> Path:
        """Of a subject's model."""
        name = f"fold-{key.fold}_seed-{seed}.safetensors"
        return self.folder / "models" / _file_name(key.subject) / _file_name(key.task) / name

    def path_of(self, record: ModelRecord) -> Path:
        """The file that holds this record."""
        return self.model_path(record.fold_key, record.seed)

    def pretrained_path(self, task: str, name: str, seed: int) -> Path:
        """Of a model trained on several subjects."""
        return self.folder / "bases" / _file_name(task) / f"{_file_name(name)}_seed-{seed}.safetensors"

    def pretrained_records(self) -> dict[Path, PretrainedRecord]:
        """Of all models that were trained on several subjects."""
        paths = sorted(self.folder.glob("bases/*/[!.]*.safetensors"))
        return {path: read_pretrained_record(path) for path in paths}

    def has_models(self) -> bool:
        """Whether the folder is a run."""
        return any(self.folder.glob(_MODELS))

    def records(self) -> dict[Path, ModelRecord]:
        """Of all subjects' models, current or not, in natural order."""
        records = {path: ModelRecord(**_read_record(path, "model")) for path in self.folder.glob(_MODELS)}
        return dict(sorted(records.items(), key=lambda item: (item[1].fold_key.order(), item[1].seed)))

    def link_to(self, dataset: Path) -> str:
        """How the run's records name a dataset, so that both can move together."""
        return relative_path(dataset.resolve(), self.folder.resolve()).as_posix()

    def follow(self, link: str) -> Path:
        """The inverse of `link_to`."""
        return relative_path(self.folder.resolve() / link)

    def replace_record(self, record: ModelRecord) -> None:
        """Keep the model, and change what it says of itself."""
        write_model_file(self.path_of(record), record, read_steps(self.path_of(record)))

    def check_is_run_or_empty(self) -> None:
        """A run's tables are replaced freely, so it must not share a folder with files of the same names."""
        if self.folder.is_file():
            raise PadaError(f"{self.folder} is a file; --out must be a folder")
        taken = [name for name in RUN_TABLES if (self.folder / name).exists() and not read_note(self.folder / name)]
        if taken and not self.has_models():
            raise PadaError(f"{self.folder} holds a {taken[0]} that pada did not write; choose another --out")


def find_runs(folders: Sequence[Path]) -> list[Run]:
    """Each folder is a run or holds runs. None at all means ./runs."""
    runs = []
    for folder in folders or [DEFAULT_FOLDER]:
        inner = sorted(folder.glob("*/"), key=lambda path: natural_key(path.name))
        found = [Run(folder)] if Run(folder).has_models() else [Run(path) for path in inner if Run(path).has_models()]
        if not found:
            raise PadaError(f"{folder}: no trained models here; `pada train DATA.h5` makes a run")
        runs += found
    return list({run.folder.resolve(): run for run in runs}.values())


def find_run(folder: Path) -> Run:
    """The run that the folder is, or the only one that it holds."""
    found = find_runs([folder])
    if len(found) > 1:
        raise UsageError(f"{folder} holds several runs; name one of {listing(each.folder for each in found)}")
    return found[0]


def write_model_file(path: Path, record: ModelRecord | PretrainedRecord, steps: StoredSteps) -> None:
    """The steps' arrays may include further groups, as docs/files.md lists them."""
    flat = {
        f"{group}/{name}": np.asarray(array, order="C")
        for group, arrays in steps.arrays.items()
        for name, array in arrays.items()
    }
    about = stamp("model" if isinstance(record, ModelRecord) else "base")
    about |= {"record": asdict(record), "steps": steps.settings}
    with appearing_whole(path) as temporary:
        temporary.write_bytes(save(flat, {"pada": json.dumps(about)}))


def read_decoder(path: Path) -> Decoder:
    """The decoder that a model file holds."""
    with concerning(path):
        return Decoder(restore_steps(read_steps(path)))


def read_steps(path: Path) -> StoredSteps:
    """A model file's steps, as stored."""
    with _opened(path) as (file, about):
        return migrations.model_steps(about, _read_arrays(file, ""))


def read_history(path: Path) -> Arrays:
    """The `loss` and `validation_loss` of each epoch; empty arrays for a model without them."""
    with _opened(path) as (file, _):
        return _read_arrays(file, "history/")["history"]


def read_signatures(path: Path) -> np.ndarray:
    """(trials, 16) bytes of the trials that a model has learnt from, in order; none for a file of format 1."""
    with _opened(path) as (file, _):
        return _read_arrays(file, "signatures/").get("signatures", {}).get("trials", np.empty((0, 16), np.uint8))


def read_pretrained_record(path: Path) -> PretrainedRecord:
    """Of a model trained on several subjects."""
    return PretrainedRecord(**_read_record(path, "base"))


def _read_record(path: Path, kind: str) -> dict[str, Any]:
    with _opened(path) as (_, about):
        check_stamp(path, about, kind)
        return migrations.model_record(about["record"], about["format_version"])


def _read_arrays(file: Any, prefix: str) -> dict[str, Arrays]:
    arrays: dict[str, Arrays] = {}
    for address in file.offset_keys():
        if address.startswith(prefix):
            group, _, name = address.partition("/")
            arrays.setdefault(group, {})[name] = file.get_tensor(address)
    return arrays


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with safe_open(path, "numpy") as file:
            yield file, json.loads((file.metadata() or {}).get("pada", "{}"))
    except (SafetensorError, OSError) as error:
        raise PadaError(f"{path}: damaged ({first_line(error)}); delete it and train again") from None


def _file_name(name: str) -> str:
    safe = "".join(letter if letter.isalnum() else quote(letter, safe="") for letter in name)
    return "%2E" + safe[1:] if safe.startswith(".") else safe
