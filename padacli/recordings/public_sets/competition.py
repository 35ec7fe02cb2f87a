"""The GDF files of BCI Competition IV, sets 2a and 2b, and their separate label files."""

import re
from pathlib import Path

from padacli.errors import PadaError
from padacli.recordings.gdf_codes import CUES, UNKNOWN_CUE
from padacli.recordings.public_set import PublicSet
from padacli.signals.recording import Marker, Origin, Recording

# 17 of these are stored under the name 'EEG'.
_CHANNELS_2A = "Fz FC3 FC1 FCz FC2 FC4 C5 C3 C1 Cz C2 C4 C6 CP3 CP1 CPz CP2 CP4 P1 Pz P2 POz"
_CUE_OF_LABEL = {1: CUES["left_hand"], 2: CUES["right_hand"], 3: CUES["feet"], 4: CUES["tongue"]}


def _parts_of_file(name: str) -> dict[str, str]:
    by_phase = re.fullmatch(r"([AB]0[1-9])([TE])\.(gdf|mat)", name, re.I)
    if by_phase:
        return {"subject": by_phase[1].upper(), "session": "1" if by_phase[2].upper() == "T" else "2"}
    by_day = re.fullmatch(r"(B0[1-9])(0[1-5])[TE]\.gdf", name, re.I)
    if by_day:
        return {"subject": by_day[1].upper(), "session": by_day[2]}
    return {}


def _is_gdf(path: Path | str) -> bool:
    return str(path).lower().endswith(".gdf")


def _label_files(path: Path) -> list[Path]:
    """A01E.mat beside A01E.gdf, or in a folder such as true_labels/ beside it or its folder. One at most."""
    if not _is_gdf(path):
        return []
    folders = [path.parent]
    for parent in path.absolute().parents[:2]:
        folders += [folder for folder in sorted(parent.glob("*[Ll][Aa][Bb][Ee][Ll]*")) if folder.is_dir()]
    wanted = path.stem.lower() + ".mat"
    return [file for folder in folders for file in folder.iterdir() if file.name.lower() == wanted][:1]


def _finish(recording: Recording, path: Path) -> None:
    names = recording.names
    if len(names) == 25 and (names[0], names[7], names[9]) == ("EEG-Fz", "EEG-C3", "EEG-Cz"):
        recording.names = _CHANNELS_2A.split() + names[22:]
    hidden = sorted(marker for marker in recording.markers if marker.name == UNKNOWN_CUE)
    if hidden:
        for label_file in _label_files(path):
            _attach_labels(recording, hidden, label_file)


def _attach_labels(recording: Recording, hidden: list[Marker], label_file: Path) -> None:
    """Replace each 'unknown cue' by its true cue, before any trial can be dropped."""
    from scipy.io import loadmat

    labels = loadmat(label_file, variable_names=["classlabel"]).get("classlabel")
    if labels is None or labels.size != len(hidden) or not set(labels.ravel()) <= set(_CUE_OF_LABEL):
        raise PadaError(f"{label_file}: needs 'classlabel' with one label of 1-4 for each of the {len(hidden)} cues")
    recording.markers = [marker for marker in recording.markers if marker.name != UNKNOWN_CUE]
    for marker, label in zip(hidden, labels.ravel(), strict=True):
        recording.markers.append(Marker(marker.sample, _CUE_OF_LABEL[int(label)]))


def _why_unlabelled(origin: Origin, recording: Recording) -> str | None:
    if _is_gdf(origin.label) and any(marker.name == UNKNOWN_CUE for marker in recording.markers):
        return "its labels are in a separate .mat file of the same name; put that beside it"
    return None


PUBLIC_SET = PublicSet(
    parts_of_file=_parts_of_file, companions=_label_files, finish=_finish, why_unlabelled=_why_unlabelled
)
