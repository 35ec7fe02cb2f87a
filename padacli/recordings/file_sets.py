"""Which files are recordings, and which other files belong to each."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from padacli.recordings.bids import sidecar
from padacli.recordings.public_sets import all_sets
from padacli.recordings.reader import suffix_of
from padacli.recordings.readers import all_readers, is_recording, reader_for, readers_by_suffix
from padacli.recordings.side_events import find_events_file

_SUFFIXES = re.compile(r"(\.cdt)?\.\w+$", re.I)


def recordings_among(files: list[Path]) -> list[Path]:
    """The main file of each recording among one folder's files, even where that file is missing."""
    main_suffix = {own: main for reader in all_readers() for own, main in reader.main_suffix.items()}
    present = {file.name.lower(): file for file in files}
    found = {}
    for file in files:
        suffix = suffix_of(file)
        if suffix in main_suffix:
            main = file.with_suffix(main_suffix[suffix])
            found[main.name.lower()] = present.get(main.name.lower(), main)
        elif is_recording(file):
            found[file.name.lower()] = file
    return _without_bystanders([path for path in found.values() if readers_by_suffix(path)])


def _without_bystanders(paths: list[Path]) -> list[Path]:
    """A table or array beside a recording is often an export of it, a log or a result."""
    if len(set(map(suffix_of, paths))) < 2:
        return paths
    doubts = {}
    for path in paths:
        reader = reader_for(path)
        if reader and reader.doubtful:
            doubts[path] = reader.doubtful
    exported = {path.stem.casefold() for path in paths if path not in doubts}
    kept = [path for path in paths if path not in doubts or path.stem.casefold() not in exported]
    certain = [path for path in kept if path not in doubts or not doubts[path](path)]
    suffixes = {suffix_of(path) for path in certain}
    return [path for path in kept if not certain or suffix_of(path) in suffixes]


def files_of(path: Path) -> list[Path]:
    """Every file whose content reaches the recording, beginning with its own."""
    reader = reader_for(path)
    others = reader.companions(path) if reader else []
    for public_set in all_sets():
        others += public_set.companions(path)
    others.append(sidecar(path, "channels") or path.with_name(path.stem.removesuffix("_eeg") + "_channels.tsv"))
    found = [path, *map(_in_either_case, others)]
    events_file = find_events_file(path) or sidecar(path, "events")
    if events_file:
        found.append(events_file)
    return [file for file in dict.fromkeys(found) if file.is_file()]


def with_lower_case_suffixes(path: Path) -> tuple[Path, TemporaryDirectory[str] | None]:
    """The recording under lower-case suffixes, and the folder of links that this takes, if any."""
    files = files_of(path)
    names = [_SUFFIXES.sub(lambda found: found[0].lower(), file.name) for file in files]
    if names == [file.name for file in files]:
        return path, None
    folder = TemporaryDirectory(ignore_cleanup_errors=True)
    for file, name in zip(files, names, strict=True):
        for link in (Path(folder.name, name), Path(folder.name, file.name)):
            if not link.exists():
                _link_or_copy(file, link)
    return Path(folder.name, names[0]), folder


def _link_or_copy(file: Path, link: Path) -> None:
    try:
        link.symlink_to(file.absolute())
    except OSError:  # Windows asks a privilege for links
        shutil.copyfile(file, link)


def _in_either_case(path: Path) -> Path:
    if path.exists():
        return path
    return path.with_name(_SUFFIXES.sub(lambda found: found[0].upper(), path.name))
