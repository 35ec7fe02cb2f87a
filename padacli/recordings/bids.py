"""What a BIDS tree says about a recording in it."""

from pathlib import Path

from padacli.signals.channels import channel_key
from padacli.signals.recording import Recording
from padacli.text_tables import read_table

_TYPES = {"trig": "stim", "veog": "eog", "heog": "eog"}  # where MNE's word is not BIDS's in lower case


def is_in_bids_tree(path: Path) -> bool:
    """Whether the file is named and placed as BIDS asks, below a dataset's description."""
    named = path.name.startswith("sub-") and path.stem.endswith("_eeg") and path.parent.name == "eeg"
    roots = path.absolute().parents[2:4]
    return named and any((root / "dataset_description.json").is_file() for root in roots)


def sidecar(path: Path, kind: str) -> Path | None:
    """The nearest table of 'events' or 'channels' that applies. BIDS lets one higher up serve many recordings."""
    if not is_in_bids_tree(path):
        return None
    entities = set(path.stem.split("_"))
    for folder in path.absolute().parents:
        tables = [file for file in folder.glob(f"*{kind}.tsv") if set(file.stem.split("_")[:-1]) <= entities]
        if tables:
            return max(tables, key=lambda file: len(file.name))
        if (folder / "dataset_description.json").is_file():
            break
    return None


def describe_channels(recording: Recording, path: Path) -> None:
    """Take the channels' types, and which are bad, from the tree. mne-bids would read the whole recording again."""
    table = sidecar(path, "channels")
    if table is None:
        return
    rows = read_table(table, lambda keys: "name" in keys, "name")
    described = {channel_key(row.cells["name"]): row.cells for row in rows}
    for index, name in enumerate(recording.names):
        cells = described.get(channel_key(name), {})
        kind = cells.get("type", "").lower()
        if kind not in ("", "n/a"):
            recording.types[index] = _TYPES.get(kind, kind)
        if cells.get("status", "").lower() == "bad":
            recording.bad_channels.append(name)
