"""What a BIDS tree says about a recording in it."""

from pathlib import Path

from padacli.recordings.from_mne import from_raw
from padacli.recordings.side_events import find_events_file
from padacli.signals.recording import Recording


def is_in_bids_tree(path: Path) -> bool:
    """Whether the file is named and placed as BIDS asks, below a dataset's description."""
    named = path.name.startswith("sub-") and path.stem.endswith("_eeg") and path.parent.name == "eeg"
    roots = path.absolute().parents[2:4]
    readable = path.suffix in (".edf", ".bdf", ".vhdr", ".set")
    return named and readable and any((root / "dataset_description.json").is_file() for root in roots)


def inherited_events(path: Path) -> list[Path]:
    """The events files that apply, nearest first. BIDS lets one higher up serve many recordings."""
    if not is_in_bids_tree(path):
        return []
    found = []
    entities = set(path.stem.split("_"))
    for folder in path.absolute().parents:
        for file in sorted(folder.glob("*_events.tsv")):
            if set(file.stem.split("_")[:-1]) <= entities:
                found.append(file)
        if (folder / "dataset_description.json").is_file():
            break
    return found


def describe_from_bids(recording: Recording, path: Path) -> None:
    """Only the sidecars come from mne-bids, which drops a file's own bad spans and renames events file by file."""
    import mne_bids

    raw = mne_bids.read_raw_bids(mne_bids.get_bids_path_from_fname(path.absolute(), check=False))
    types = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
    recording.types = [types.get(name, own) for name, own in zip(recording.names, recording.types, strict=True)]
    recording.bad_channels = list(raw.info["bads"])
    if inherited_events(path) and not find_events_file(path):
        inherited = from_raw(raw, use_triggers=False)
        recording.markers = inherited.markers or recording.markers
        recording.bad_spans += inherited.bad_spans
