"""A run: a folder with one safetensors file per fitted model, and the tables scored from them."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from padacli.errors import PadaError, UsageError, first_line, listing
from padacli.names import natural_key
from padacli.storage.dataset import FoldKey
from padacli.storage.files import appearing_whole, check_stamp, fingerprint, stamp
from padacli.storage.tables import RUN_TABLES, read_note

DEFAULT_FOLDER = Path("runs")


@dataclass(frozen=True)
class ModelRecord:
    """What a model file says of itself."""

    subject: str
    task: str
    fold: int
    seed: int
    settings: dict[str, Any]  # by section; the same throughout a run
    saw: str  # what the model saw of the tested subject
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
    train_digest: str
    test_digest: str | None
    subjects_wanted: list[str]  # --subjects; empty for all
    seeds_wanted: list[int]
    base_key: str  # empty without a base
    key: str  # changes with anything that would change the weights

    @property
    def fold_key(self) -> FoldKey:
        return FoldKey(self.subject, self.task, self.fold)

    @property
    def model(self) -> str:
        return self.settings["train"]["model"]


@dataclass(frozen=True)
class BaseRecord:
    """What the file of a model trained on several subjects says of itself."""

    task: str
    seed: int
    settings: dict[str, Any]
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
        subject, task = (_file_name(name) for name in (key.subject, key.task))
        return self.folder / "models" / subject / task / f"fold-{key.fold}_seed-{seed}.safetensors"

    def base_path(self, task: str, name: str, seed: int) -> Path:
        return self.folder / "bases" / _file_name(task) / f"{_file_name(name)}_seed-{seed}.safetensors"

    def base_records(self) -> dict[Path, BaseRecord]:
        return {path: read_base_record(path) for path in sorted(self.folder.glob("bases/*/[!.]*.safetensors"))}

    def model_paths(self) -> list[Path]:
        return sorted(self.folder.glob("models/*/*/fold-*.safetensors"))

    def records(self) -> dict[Path, ModelRecord]:
        records = {path: ModelRecord(**_read_record(path, "model")) for path in self.model_paths()}
        return dict(sorted(records.items(), key=lambda item: (item[1].fold_key.order(), item[1].seed)))

    def models_fingerprint(self) -> str:
        """Tables keep this, and are out of date once it changes."""
        return fingerprint(sorted((record.key, record.test_digest or "") for record in self.records().values()))

    def link_to(self, dataset: Path) -> str:
        return Path(os.path.relpath(dataset.resolve(), self.folder.resolve())).as_posix()

    def dataset_path(self, record: ModelRecord) -> Path:
        return Path(os.path.relpath(self.folder.resolve() / record.dataset))

    def has_current(self, table: str) -> bool:
        return (read_note(self.folder / table) or {}).get("models") == self.models_fingerprint()

    def load_arrays(self, record: ModelRecord, only: str = "") -> dict[str, dict[str, np.ndarray]]:
        return read_arrays(self.model_path(record.fold_key, record.seed), only)

    def replace_record(self, record: ModelRecord) -> None:
        write_model_file(self.model_path(record.fold_key, record.seed), record, self.load_arrays(record))

    def check_is_run_or_empty(self) -> None:
        """A run's tables are replaced freely, so it must not share a folder with files of the same names."""
        if self.folder.is_file():
            raise PadaError(f"{self.folder} is a file; --out must be a folder")
        taken = [name for name in RUN_TABLES if (self.folder / name).exists() and not read_note(self.folder / name)]
        if taken and not self.model_paths():
            raise PadaError(f"{self.folder} holds a {taken[0]} that pada did not write; choose another --out")


def find_runs(folders: Sequence[Path]) -> list[Run]:
    """Each folder is a run or holds runs. None at all means ./runs."""
    runs = []
    for folder in folders or [DEFAULT_FOLDER]:
        inner = sorted(folder.glob("*/"), key=lambda path: natural_key(path.name))
        found = [Run(folder)] if Run(folder).model_paths() else [Run(path) for path in inner if Run(path).model_paths()]
        if not found:
            raise PadaError(f"{folder}: no trained models here; `pada train DATA.h5` makes a run")
        runs += found
    return list({run.folder.resolve(): run for run in runs}.values())


def find_run(folder: Path) -> Run:
    if len(found := find_runs([folder])) > 1:
        raise UsageError(f"{folder} holds several runs; name one of {listing(each.folder for each in found)}")
    return found[0]


def write_model_file(
    path: Path, record: ModelRecord | BaseRecord, arrays: Mapping[str, Mapping[str, np.ndarray]]
) -> None:
    """`arrays` by group, as docs/files.md lists them."""
    flat = {f"{group}/{name}": np.asarray(each, order="C") for group in arrays for name, each in arrays[group].items()}
    about = stamp("model" if isinstance(record, ModelRecord) else "base") | {"record": asdict(record)}
    with appearing_whole(path) as temporary:
        temporary.write_bytes(save(flat, {"pada": json.dumps(about)}))


def read_arrays(path: Path, only: str = "") -> dict[str, dict[str, np.ndarray]]:
    arrays: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    with safe_open(path, "numpy") as file:
        for address in file.offset_keys():
            group, _, name = address.partition("/")
            if only in ("", group):
                arrays[group][name] = file.get_tensor(address)
    return arrays


def read_base_record(path: Path) -> BaseRecord:
    return BaseRecord(**_read_record(path, "base"))


def _read_record(path: Path, kind: str) -> dict[str, Any]:
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads((file.metadata() or {}).get("pada", "{}"))
    except (SafetensorError, OSError) as error:
        raise PadaError(f"{path}: damaged ({first_line(error)}); delete it and train again") from None
    check_stamp(path, about, kind)
    return about["record"]


def _file_name(name: str) -> str:
    safe = "".join(letter if letter.isalnum() else quote(letter, safe="") for letter in name)
    return "%2E" + safe[1:] if safe.startswith(".") else safe
