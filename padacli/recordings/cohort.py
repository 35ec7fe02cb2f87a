"""From what the user points at to each subject's sources."""

import hashlib
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from padacli.errors import PadaError, UsageError, listing
from padacli.names import Spellings, matching, natural_key
from padacli.paths import relative_path
from padacli.recordings.file_sets import files_of, recordings_among
from padacli.recordings.formats import read_recording
from padacli.recordings.identity import CLASS, FIELDS, Parts, compile_pattern, recognise
from padacli.recordings.manifest import read_manifest
from padacli.recordings.moabb_sources import moabb_sources
from padacli.recordings.named_classes import give_class, split_class
from padacli.recordings.public_sets import PREFIX
from padacli.recordings.readers import known_suffixes
from padacli.recordings.skipped_files import describe_files, warn_of_skipped
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Origin, Recording, Source

Cohort = dict[str, list[Source]]

logger = logging.getLogger(__name__)

_BIDS_SIDE_FOLDERS = ("derivatives", "sourcedata", "code", "stimuli")


@dataclass(frozen=True)
class FileSource:
    """One recording on disk."""

    path: Path
    origin: Origin
    class_name: str | None = None  # of all its trials, where its path gives that

    def open(self, settings: PreprocessSettings) -> list[tuple[Origin, Recording]]:
        """Its header and markers."""
        recording = read_recording(self.path, settings)
        if self.class_name:
            give_class(recording, self.class_name, settings.trial_every)
        return [(self.origin, recording)]

    def digest(self) -> str:
        """Of the content of all its files, and of the class that its path gives."""
        hashes = [hashlib.sha256(self.class_name.encode()).hexdigest()] if self.class_name else []
        for path in files_of(self.path):
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        return "+".join(hashes)


def find_cohort(raw: str, settings: PreprocessSettings) -> Cohort:
    """`raw` is a file, a folder, a BIDS root or 'moabb:NAME'. Subjects and their sources come in natural order."""
    sources = moabb_sources(raw) if raw.lower().startswith(PREFIX) else _file_sources(Path(raw), settings)
    excluded = set()
    for entry in settings.exclude:
        origins = _matched_by(entry, [source.origin for source in sources])
        if not origins and Path(raw).is_dir():
            raise UsageError(f"exclude: '{entry}' matches no subject and no path in {raw}; correct or remove it")
        excluded |= origins
    cohort: Cohort = defaultdict(list)
    for source in sources:
        if source.origin not in excluded:
            cohort[source.origin.subject].append(source)
    if not cohort:
        raise PadaError(f"{raw}: every recording is excluded")
    by_number: dict[str, str] = {}
    for subject in cohort:
        other = by_number.setdefault(re.sub(r"(?<![0-9])0+(?=[0-9])", "", subject), subject)
        if other != subject:
            raise PadaError(
                f"{raw}: '{other}' and '{subject}' may be one subject or two; spell them alike, or further apart"
            )
    return {subject: cohort[subject] for subject in sorted(cohort, key=natural_key)}


def _matched_by(entry: str, origins: list[Origin]) -> set[Origin]:
    """An entry of `exclude` is a subject, or the end of a path with wildcards."""
    subjects = matching(entry, (origin.subject for origin in origins))
    glob = "*/" + entry.replace("\\", "/").replace("[", "[[]").casefold()
    matched = set()
    for origin in origins:
        path = "/" + origin.label.replace("\\", "/").casefold()
        if origin.subject in subjects or fnmatchcase(path, glob):
            matched.add(origin)
    return matched


def _file_sources(raw: Path, settings: PreprocessSettings) -> list[Source]:
    if not raw.exists():
        raise PadaError(f"{raw}: no such file or folder")
    root = raw if raw.is_dir() else raw.parent
    listed = read_manifest(settings.manifest, root) if settings.manifest else _found(raw, root, settings)
    if settings.class_from:
        for path, parts in listed.items():
            parts.setdefault(CLASS, _split_class(path, root, settings.class_from)[0])
    spelling = {field: Spellings() for field in (*FIELDS, CLASS)}
    counts: Counter[tuple[str, str, str | None]] = Counter()
    sources: list[Source] = []
    for path, parts in listed.items():
        parts = {field: spelling[field](name) for field, name in parts.items()}
        subject = parts["subject"]
        session = _number(parts.get("session", "1"))
        task = parts.get("task")
        counts[subject, session, task] += 1
        run = _number(parts.get("run", str(counts[subject, session, task])))
        sources.append(FileSource(path, Origin(str(path), subject, session, run, task), parts.get(CLASS)))
    return sorted(sources, key=lambda each: (natural_key(each.origin.session), natural_key(each.origin.run)))


def _found(raw: Path, root: Path, settings: PreprocessSettings) -> dict[Path, Parts]:
    """The recordings at or below `raw`, with what their paths say."""
    paths = _recordings_below(raw, settings) if raw.is_dir() else [raw]
    if settings.pattern:
        return _by_pattern(paths, settings.pattern)
    relative = [PurePosixPath(path.relative_to(root).as_posix()) for path in paths]
    if settings.class_from:  # or each class would pass for a subject
        relative = [_split_class(path, root, settings.class_from)[1] for path in paths]
    return dict(zip(paths, recognise(relative, root.resolve()), strict=True))


def _recordings_below(root: Path, settings: PreprocessSettings) -> list[Path]:
    paths = []
    files = []
    for own in _walk(root):
        paths += recordings_among(own)
        files += own
    if not paths:
        looked_for = f"looked in all subfolders for {', '.join(known_suffixes())}"
        skipped = f"\nIt holds {describe_files(files, root)}" if files else ""
        raise PadaError(f"{root}: no recordings here; {looked_for}{skipped}")
    warn_of_skipped(root, paths, files, settings)
    return sorted(paths, key=lambda path: natural_key(path.as_posix()))


def _split_class(path: Path, root: Path, source: str) -> tuple[str, PurePosixPath]:
    relative = relative_path(path, root)
    return split_class(PurePosixPath(relative.as_posix()), root.resolve().name, source)


def _number(label: str) -> str:
    """'02' and a spreadsheet's '2.0' are both '2'."""
    found = re.fullmatch(r"0*([0-9]+)([.,]0{1,2})?", label)
    return found[1] if found else label


def _by_pattern(paths: list[Path], pattern: str) -> dict[Path, Parts]:
    expression = compile_pattern(pattern)
    matches = {path: expression.search(path.absolute().as_posix()) for path in paths}
    found = {path: match.groupdict() for path, match in matches.items() if match}
    if not found:
        raise PadaError(f"pattern '{pattern}' matches none of {listing(paths, most=3)}")
    missed = [path for path in paths if path not in found]
    if missed:
        logger.warning(f"left out, as the pattern does not match: {listing(missed, most=5)}")
    return found


def _walk(root: Path) -> Iterator[list[Path]]:
    """Each folder's files, less the hidden ones."""
    seen = set()

    def refuse(error: OSError) -> None:
        raise error

    for folder, folders, files in os.walk(root, followlinks=True, onerror=refuse):
        here = Path(folder)
        seen.add(here.resolve())
        skipped = ("__MACOSX", *(_BIDS_SIDE_FOLDERS if "dataset_description.json" in files else ()))
        kept = [name for name in folders if name[0] != "." and name not in skipped]
        files += [name for name in kept if name.lower().endswith(".mff")]  # EGI saves a recording as a folder
        folders[:] = [name for name in kept if name not in files and (here / name).resolve() not in seen]
        yield [here / name for name in files if name[0] not in ".~"]
