"""A whole cohort to one dataset file."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from padacli.errors import PadaError, UsageError, listing
from padacli.jobs.batch import Batch, Failure
from padacli.names import matching, select_subjects
from padacli.preprocessing.subject import Subject
from padacli.recordings.cohort import Cohort, find_cohort
from padacli.recordings.markers import Labelling, labels_by_marker
from padacli.recordings.public_sets import PREFIX
from padacli.recordings.survey import Header, read_headers, recognise_labelling
from padacli.settings.preprocess import PreprocessSettings, SubjectOverrides
from padacli.signals.recording import Source
from padacli.storage import dataset
from padacli.storage.files import Existing, work_key

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    failures: list[Failure]
    written: bool
    current: bool  # the file answers this call, whether written now or before


@dataclass(frozen=True)
class _Job:
    subject: str
    sources: list[Source]
    overrides: SubjectOverrides
    inputs: list[dict[str, Any]]
    key: str  # changes with anything that would change the result


def preprocess_cohort(
    raw: str,
    out: Path,
    settings: PreprocessSettings,
    subjects: Sequence[str] = (),
    shard: tuple[int, int] = (1, 1),
    existing: Existing = "refuse",
    batch: Batch | None = None,
) -> Outcome:
    """Each subject is first written to a part file, so that an interrupted call resumes where it stopped."""
    batch = batch or Batch()
    if out.is_dir() or out.suffix.lower() not in (".h5", ".hdf5"):
        raise UsageError(f"{out}: the output must be a file ending in .h5")
    for classes in (settings.tasks or {"": settings.events or {}}).values():
        labels_by_marker(classes)
    found = find_cohort(raw, settings)
    overrides = _overrides_by_subject(found, settings, is_whole_cohort=not Path(raw).is_file())
    cohort = {name: found[name] for name in select_subjects(found, subjects, shard)}
    if not cohort:
        raise UsageError(f"shard {shard[0]}/{shard[1]} is empty: there are fewer subjects than shards")
    kept = {} if existing == "overwrite" or not out.exists() else _keys_in(out)
    headers, digests, failures = _examine(cohort, settings, batch, is_public=raw.lower().startswith(PREFIX))
    labelling = recognise_labelling(raw, headers, settings)
    jobs = [_plan(name, cohort[name], digests[name], labelling, overrides.get(name)) for name in digests]
    _warn_of_shared_files(jobs)
    keys = {job.subject: job.key for job in jobs}
    if lost := [failure for failure in failures if failure.name in kept]:
        return Outcome(lost, written=False, current=False)
    if existing == "refuse" and not kept.items() <= keys.items():
        raise PadaError(
            f"{out} exists, made from other recordings or settings; choose another name or pass --overwrite"
        )

    parts = out.with_name(f".{out.name}.parts")
    sources = {job.subject: out if kept.get(job.subject) == job.key else parts / f"{job.key}.h5" for job in jobs}
    pending = [job for job in jobs if not sources[job.subject].exists()]
    for job, result in batch.map(
        partial(_write_part, labelling, parts), pending, "preprocess", lambda job: job.subject
    ):
        if isinstance(result, Failure):
            failures.append(result)
            del sources[job.subject]
        else:
            for warning in result:
                logger.warning(f"{job.subject}: {warning}")
    changed = bool(sources) and {name: keys[name] for name in sources} != kept
    if changed:
        elsewhere = [name for name in select_subjects(found, subjects) if name not in cohort]
        stored = settings.model_dump(mode="json") | {"manifest": settings.manifest and settings.manifest.name}
        dataset.join_parts(out, parts, sources, stored, [failure.name for failure in failures], elsewhere)
    if parts.exists():
        for part in parts.iterdir():
            part.unlink()
        with suppress(OSError):
            parts.rmdir()
    return Outcome(failures, changed, current=bool(sources))


def _keys_in(out: Path) -> dict[str, str]:
    try:
        return dataset.Dataset(out).subject_keys()
    except PadaError as error:
        raise PadaError(f"{error}; it exists already, so choose another name or pass --overwrite") from None


def _examine(
    cohort: Cohort, settings: PreprocessSettings, batch: Batch, is_public: bool
) -> tuple[list[Header], dict[str, list[str]], list[Failure]]:
    """Headers, and each readable subject's input hashes. A public set is not opened, as that downloads it."""
    headers: list[Header] = []
    digests, failures = {}, []
    examine = partial(_headers_and_digests, None if is_public else settings)
    for sources, result in batch.map(
        examine, list(cohort.values()), "read headers", lambda each: each[0].origin.subject
    ):
        if isinstance(result, Failure):
            failures.append(result)
        else:
            headers += result[0]
            digests[sources[0].origin.subject] = result[1]
    return headers, digests, failures


def _headers_and_digests(settings: PreprocessSettings | None, sources: list[Source]) -> tuple[list[Header], list[str]]:
    # Headers first: they refuse an oversized file before it is hashed.
    headers = [header for source in sources for header in read_headers(settings, source)] if settings else []
    first: dict[str, Source] = {}
    for source in sources:
        if (twin := first.setdefault(source.digest(), source)) is not source:
            raise PadaError(f"{twin.origin.label} and {source.origin.label} are the same file; remove or exclude one")
    return headers, list(first)


def _overrides_by_subject(
    cohort: Cohort, settings: PreprocessSettings, is_whole_cohort: bool
) -> dict[str, SubjectOverrides]:
    known = [*cohort, *settings.exclude]
    if is_whole_cohort and (absent := [typed for typed in settings.overrides if not matching(typed, known)]):
        raise UsageError(f"overrides: no subject {listing(absent)}; there are {listing(cohort)}")
    return {name: each for typed, each in settings.overrides.items() for name in matching(typed, cohort)}


def _plan(
    name: str, sources: list[Source], digests: list[str], labelling: Labelling, overrides: SubjectOverrides | None
) -> _Job:
    overrides = overrides or SubjectOverrides()
    inputs = [
        {
            "session": each.origin.session,
            "run": each.origin.run,
            "task": each.origin.task,
            "sha256": digest,
        }
        for each, digest in zip(sources, digests, strict=True)
    ]
    settings = labelling.settings.model_dump(mode="json", exclude=dataset.COHORT_SETTINGS)
    recognised = [labelling.recognised.get(source.origin.task) for source in sources]
    return _Job(name, sources, overrides, inputs, work_key(name, inputs, settings, recognised, overrides.model_dump()))


def _warn_of_shared_files(jobs: list[_Job]) -> None:
    owners: dict[str, str] = {}
    shared = {
        f"{owner} and {job.subject}": None
        for job in jobs
        for each in job.inputs
        if (owner := owners.setdefault(each["sha256"], job.subject)) != job.subject
    }
    if shared:
        logger.warning(f"the same recording is filed under different subjects: {listing(shared, most=3)}")


def _write_part(labelling: Labelling, parts: Path, job: _Job) -> list[str]:
    subject = Subject(job.subject, labelling, job.overrides)
    subject.read(job.sources)
    dataset.write_part(parts / f"{job.key}.h5", job.subject, job.key, job.inputs, subject.folds())
    return subject.warnings
