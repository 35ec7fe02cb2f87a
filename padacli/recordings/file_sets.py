"""Which files are recordings, and which other files belong to each."""

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from padacli.recordings.competition import label_file
from padacli.recordings.side_events import find_events_file

# The file that stands for a recording → what replaces its suffix in the names of the others.
COMPANIONS = {
    ".edf": (),
    ".bdf": (),
    ".gdf": (),
    ".cnt": (".evt",),
    ".cdt": (".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"),
    ".dat": (".dap", ".rs3", ".cef", ".ceo"),
    ".vhdr": (".vmrk", ".eeg", ".dat"),
    ".set": (".fdt",),
    ".fif": (),
    ".xdf": (),
    ".npz": (),
}
# A companion that is found alone shows that its recording's main file is missing.
_MAIN_FILE = {".vmrk": ".vhdr", ".fdt": ".set", ".dap": ".dat", ".rs3": ".dat", ".dpa": "", ".dpo": ""}
_OTHER_FIF = re.compile(
    r"([-_](eve|ave|cov|ica|proj|trans|fwd|inv|src|bem|annot)|(raw|eeg|epo)-\d+|split-(?!0*1_)\d+_\w+)\.fif(\.gz)?$",
    re.I,
)
_SUFFIXES = re.compile(r"(\.cdt)?\.\w+$", re.I)


def suffix_of(path: Path) -> str:
    return ".fif" if path.name.lower().endswith(".fif.gz") else path.suffix.lower()


def recordings_among(files: list[Path]) -> list[Path]:
    """The main file of each recording among one folder's files, even where that file is missing."""
    present = {file.name.lower(): file for file in files}
    found = {}
    for file in files:
        suffix = suffix_of(file)
        if suffix in _MAIN_FILE:
            main = file.with_suffix(_MAIN_FILE[suffix])
            found[main.name.lower()] = present.get(main.name.lower(), main)
        elif suffix in COMPANIONS and suffix != ".dat" and not _OTHER_FIF.search(file.name):
            found[file.name.lower()] = file  # .dat is too common a suffix to count without Curry's header
    return [path for path in found.values() if suffix_of(path) in COMPANIONS]


def files_of(path: Path) -> list[Path]:
    """Every file whose content reaches the recording."""
    suffix = suffix_of(path)
    others = [path.with_suffix(ending) for ending in COMPANIONS.get(suffix, ())] + _named_by_header(path)
    others.append(path.with_name(path.stem.removesuffix("_eeg") + "_channels.tsv"))
    found = [
        path,
        *map(_in_either_case, others),
        *_fif_continuations(path),
        find_events_file(path) or next(iter(inherited_events(path)), None),
        label_file(path) if suffix == ".gdf" else None,
    ]
    return [file for file in dict.fromkeys(found) if file and file.is_file()]


def missing_parts(path: Path) -> list[str]:
    """The files that a BrainVision header names, unless they are there or were renamed along with it."""
    return [
        part.name for part in _named_by_header(path) if not (part.exists() or path.with_suffix(part.suffix).exists())
    ]


def with_lower_case_suffixes(path: Path) -> tuple[Path, TemporaryDirectory[str] | None]:
    """Several of MNE's readers know lower-case suffixes only, so others reach them through links."""
    files = files_of(path)
    names = [_SUFFIXES.sub(lambda found: found[0].lower(), file.name) for file in files]
    is_picky = suffix_of(path) in (".cnt", ".cdt", ".dat", ".vhdr", ".set", ".fif") and not is_neuroscan(path)
    if not is_picky or names == [file.name for file in files]:
        return path, None
    folder = TemporaryDirectory()
    for file, name in zip(files, names, strict=True):
        for link in (Path(folder.name, name), Path(folder.name, file.name)):
            if not link.exists():
                link.symlink_to(file.absolute())
    return Path(folder.name, names[0]), folder


def is_in_bids_tree(path: Path) -> bool:
    named = path.name.startswith("sub-") and path.stem.endswith("_eeg") and path.parent.name == "eeg"
    roots = path.absolute().parents[2:4]
    readable = path.suffix in (".edf", ".bdf", ".vhdr", ".set")
    return named and readable and any((root / "dataset_description.json").is_file() for root in roots)


def inherited_events(path: Path) -> list[Path]:
    """BIDS lets one events file higher up serve many recordings."""
    if not is_in_bids_tree(path):
        return []
    found, entities = [], set(path.stem.split("_"))
    for folder in path.absolute().parents:
        found += [each for each in sorted(folder.glob("*_events.tsv")) if set(each.stem.split("_")[:-1]) <= entities]
        if (folder / "dataset_description.json").is_file():
            break
    return found


def is_neuroscan(path: Path) -> bool:
    """ANT uses the suffix .cnt too."""
    with path.open("rb") as file:
        return suffix_of(path) == ".cnt" and file.read(4) not in (b"RIFF", b"RF64")


def _in_either_case(path: Path) -> Path:
    return path if path.exists() else path.with_name(_SUFFIXES.sub(lambda found: found[0].upper(), path.name))


def _fif_continuations(path: Path) -> Iterator[Path]:
    """MNE splits a long recording over several files, and follows them by itself."""
    for number in count(1) if path.suffix == ".fif" else ():
        name = path.name.replace("split-01_", f"split-{number + 1:02}_")
        if not (part := path.with_name(f"{path.stem}-{number}.fif" if name == path.name else name)).is_file():
            return
        yield part


def _named_by_header(path: Path) -> list[Path]:
    if suffix_of(path) != ".vhdr" or not path.is_file():
        return []
    with path.open("rb") as file:
        names = re.findall(rb"(?m)^(?:Data|Marker)File=([^\0\r\n]{1,255})", file.read(2**16))
    return [path.parent / os.fsdecode(name.strip()) for name in names]
