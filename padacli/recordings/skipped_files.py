"""Saying which files were passed over, where that may have cost a subject or a recording."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from padacli.errors import listing
from padacli.names import matching, natural_key
from padacli.recordings.identity import named_subject, recognise
from padacli.recordings.readers import is_recording
from padacli.recordings.unread import export_advice
from padacli.settings.reading import ReadingSettings

logger = logging.getLogger(__name__)

_SELDOM_EEG = (".xlsx", ".xls", ".pkl", ".zip", ".gz")  # beside recordings, these are mostly scores and backups


def describe_files(files: Sequence[Path], root: Path) -> str:
    """A few of their names, those of known kinds first, and how to convert the first."""
    ordered = sorted(
        files, key=lambda file: (not _is_unread_eeg(file), not export_advice(file), natural_key(str(file)))
    )
    names = listing((file.relative_to(root) for file in ordered), most=3)
    advice = export_advice(ordered[0])
    return f"{names}. {ordered[0].name} is {advice}" if advice else names


def warn_of_skipped(root: Path, recordings: list[Path], files: list[Path], settings: ReadingSettings) -> None:
    """Of all `files` below `root`, name those of subjects without a recording, and any that may be recordings."""
    taken = {(path.parent, _stem(path)) for path in recordings}
    others = [file for file in files if (file.parent, _stem(file)) not in taken]
    if not others:
        return
    stems = set(map(_stem, recordings))
    unread = [file for file in others if _is_unread_eeg(file) and _stem(file) not in stems]
    by_subject = {} if settings.pattern or settings.class_from else _skipped_subjects(root, recordings, others, unread)
    if by_subject:
        theirs = [file for own in by_subject.values() for file in own]
        subjects = listing(sorted(by_subject, key=natural_key), most=6)
        logger.warning(
            f"left out, having no recording that pada reads: {subjects}; found {describe_files(theirs, root)}"
        )
        unread = list(set(unread) - set(theirs))
    if unread:
        logger.warning(f"not read: {describe_files(unread, root)}")
    doubtful = [file for file in others if is_recording(file)]
    if doubtful:
        names = describe_files(doubtful, root)
        logger.warning(f"passed over beside recordings of another format: {names}; a manifest can name them")


def _skipped_subjects(
    root: Path, recordings: list[Path], others: list[Path], unread: list[Path]
) -> dict[str, list[Path]]:
    """The files of each subject who, by the look of the paths, has some but no recording."""
    paths = [*recordings, *others]
    relative = {path: PurePosixPath(path.relative_to(root).as_posix()) for path in paths}
    found = recognise(list(relative.values()), root.resolve())
    subject = {path: parts["subject"] for path, parts in zip(relative, found, strict=True)}
    present = {subject[path] for path in recordings}
    # Where folders are named after people, one beside theirs is somebody's too.
    by_folder = any(
        subject[path] in relative[path].parts[:-1] and not named_subject(relative[path]) for path in recordings
    )
    skipped = defaultdict(list)
    for path in others:
        in_own_folder = by_folder and subject[path] in relative[path].parts[:-1]
        if named_subject(relative[path]) or path in unread or in_own_folder:
            skipped[subject[path]].append(path)
    return {name: own for name, own in skipped.items() if not _is_among(name, present)}


def _is_among(name: str, subjects: set[str]) -> bool:
    """S07_notes.txt belongs to sub-07."""
    number = re.fullmatch(r"\D*([0-9]+)", name)
    return bool(matching(name, subjects) or (number and matching(number[1], subjects)))


def _is_unread_eeg(path: Path) -> bool:
    return bool(export_advice(path)) and path.suffix.lower() not in _SELDOM_EEG


def _stem(path: Path) -> str:
    return path.name.partition(".")[0].removesuffix("_raw").casefold()
