"""The GDF files of BCI Competition IV, sets 2a and 2b, and their separate label files."""

from pathlib import Path

from scipy.io import loadmat

from padacli.errors import PadaError
from padacli.signals.recording import Marker, Recording

CUES = {"left_hand": "769", "right_hand": "770", "feet": "771", "tongue": "772"}
UNKNOWN_CUE = "783"

# 17 of these are stored under the name 'EEG'.
_CHANNELS_2A = "Fz FC3 FC1 FCz FC2 FC4 C5 C3 C1 Cz C2 C4 C6 CP3 CP1 CPz CP2 CP4 P1 Pz P2 POz"


def name_channels(recording: Recording) -> None:
    names = recording.names
    if len(names) == 25 and (names[0], names[7], names[9]) == ("EEG-Fz", "EEG-C3", "EEG-Cz"):
        recording.names = _CHANNELS_2A.split() + names[22:]


def label_file(path: Path) -> Path | None:
    """A01E.mat beside A01E.gdf, or in a folder such as true_labels/ beside it or its folder."""
    folders = [path.parent] + [
        folder
        for parent in path.absolute().parents[:2]
        for folder in sorted(parent.glob("*[Ll][Aa][Bb][Ee][Ll]*"))
        if folder.is_dir()
    ]
    wanted = path.stem.lower() + ".mat"
    return next((file for folder in folders for file in folder.iterdir() if file.name.lower() == wanted), None)


def attach_labels(recording: Recording, path: Path) -> None:
    """Replace each 'unknown cue' by its true cue, before any trial can be dropped."""
    hidden = sorted(marker for marker in recording.markers if marker.name == UNKNOWN_CUE)
    if not hidden or (labels_path := label_file(path)) is None:
        return
    labels = loadmat(labels_path, variable_names=["classlabel"]).get("classlabel")
    if labels is None or labels.size != len(hidden) or not set(labels.ravel()) <= {1, 2, 3, 4}:
        raise PadaError(f"{labels_path}: needs 'classlabel' with one label of 1-4 for each of the {len(hidden)} cues")
    cues = list(CUES.values())
    recording.markers = [marker for marker in recording.markers if marker.name != UNKNOWN_CUE] + [
        Marker(marker.sample, cues[int(label) - 1]) for marker, label in zip(hidden, labels.ravel(), strict=True)
    ]
