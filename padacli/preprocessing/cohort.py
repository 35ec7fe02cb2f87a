"""A whole cohort to one dataset file."""

import logging
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from padacli.epoching.account import Account
from padacli.errors import PadaError, UsageError, listing
from padacli.jobs.allocator import keep_freed_memory
from padacli.jobs.batch import Batch, Failure
from padacli.names import matching, natural_key, select_subjects
from padacli.preprocessing.subject import Subject
from padacli.recordings.cohort import Cohort, find_cohort
from padacli.recordings.markers import Labelling, labels_by_marker
from padacli.recordings.public_sets import PREFIX
from padacli.recordings.survey import Header, read_headers, recognise_labelling
from padacli.settings.preprocess import PreprocessSettings, SubjectOverrides
from padacli.signals.recording import Source
from padacli.storage.claims import claiming
from padacli.storage.dataset import COHORT_SETTINGS, About, Dataset, join_parts, write_part
from padacli.storage.files import fingerprint
from padacli.storage.freshness import Existing, changed_settings, code_fingerprint, plan_work

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    failures: list[Failure]
    written: bool
    subjects: list[str]  # of this call that the file now holds, whether written now or before
    non_cues: dict[tuple[str, str], Counter[str]]  # by subject and task, of the subjects that were read now


@dataclass(frozen=True)
class _Job:
    subject: str
    sources: list[Source]
    overrides: SubjectOverrides
    inputs: list[dict[str, Any]]
    key: str  # changes with anything that would change the result


@dataclass(frozen=True)
class _Earlier:
    """The dataset that a call finds at its output."""

    about: About
    keys: dict[str, str]  # by subject


def preprocess_cohort(
    raw: str,
    out: Path,
    settings: PreprocessSettings,
    subjects: Sequence[str] = (),
    shard: tuple[int, int] = (1, 1),
    existing: Existing = "refuse",
    batch: Batch | None = None,
    found: Cohort | None = None,
) -> Outcome:
    """Each subject is first written to a part file, so that an interrupted call resumes where it stopped.

    With sources that are already `found`, `raw` only names them in messages.
    """
    if out.is_dir() or out.suffix.lower() not in (".h5", ".hdf5"):
        raise UsageError(f"{out}: the output must be a file ending in .h5")
    for classes in (settings.tasks or {"": settings.events or {}}).values():
        labels_by_marker(classes)
    found = found or find_cohort(raw, settings)
    cohort = {name: found[name] for name in select_subjects(found, subjects, shard)}
    if not cohort:
        raise UsageError(f"shard {shard[0]}/{shard[1]} is empty: there are fewer subjects than shards")
    stored = settings.model_dump(mode="json") | {"manifest": settings.manifest and settings.manifest.name}
    elsewhere = [name for name in select_subjects(found, subjects) if name not in cohort]
    about = About(stored, code_fingerprint("dataset"), list(shard), [], elsewhere)

    with claiming(out, out.parent):
        earlier = _earlier(out, existing) or _Earlier(about, {})
        # A study's folder that is pointed at one person's recordings keeps the others.
        is_whole = not subjects and (len(found) > 1 or existing != "refresh") and _is_own_file(earlier.about, shard)
        others = [name for name in (*earlier.keys, *earlier.about.failed_subjects) if name not in cohort]
        if is_whole:
            _check_removable(out, raw, others, earlier, existing)
        elif others:
            about = _beside(out, others, earlier, about)
        overrides = _overrides_by_subject(found, settings, may_name_others=Path(raw).is_file(), known=others)
        jobs, labelling, failures = _plan(raw, cohort, settings, overrides, batch or Batch())
        surplus = others if is_whole else []
        return _write(out, jobs, labelling, failures, about, earlier, surplus, existing, batch or Batch())


def _earlier(out: Path, existing: Existing) -> _Earlier | None:
    if not out.exists():
        return None
    try:
        dataset = Dataset(out)
        return _Earlier(dataset.about, dataset.subject_keys())
    except PadaError as error:
        if existing == "overwrite":
            return None
        raise PadaError(f"{error}; it exists already, so choose another name or pass --overwrite") from None


def _is_own_file(earlier: About, shard: tuple[int, int]) -> bool:
    """A shard's call makes that shard's file whole, but is only a part of any other."""
    if shard == (1, 1):
        return True
    return bool(earlier.other_shards_subjects) and (earlier.shard is None or earlier.shard[0] == shard[0])


def _check_removable(out: Path, raw: str, gone: list[str], earlier: _Earlier, existing: Existing) -> None:
    """A study follows its recordings, unless none of them is left, which is more likely a wrong path."""
    lost = [name for name in earlier.keys if name in gone]
    if lost and (existing == "refuse" or (existing == "refresh" and len(lost) == len(earlier.keys))):
        raise PadaError(
            f"{out} exists and holds {listing(lost, most=3)}, which {raw} does not give; "
            "choose another name or pass --overwrite"
        )


def _beside(out: Path, others: list[str], earlier: _Earlier, about: About) -> About:
    """What the file will say of itself, as it keeps subjects from outside the call."""
    failed = [name for name in earlier.about.failed_subjects if name in others]
    kept = [name for name in others if name not in failed]
    if kept and (earlier.about.signal_settings, earlier.about.code) != (about.signal_settings, about.code):
        changes = changed_settings({"": earlier.about.signal_settings}, {"": about.signal_settings})
        raise PadaError(
            f"{out} exists and also holds {listing(kept, most=3)}, made with {changes}; "
            "choose another name, or repeat it for all subjects with --overwrite"
        )
    elsewhere = dict.fromkeys(earlier.about.other_shards_subjects + about.other_shards_subjects)
    return replace(about, shard=earlier.about.shard, failed_subjects=failed, other_shards_subjects=list(elsewhere))


def _write(
    out: Path,
    jobs: dict[str, _Job],
    labelling: Labelling,
    failures: list[Failure],
    about: About,
    earlier: _Earlier,
    surplus: list[str],
    existing: Existing,
    batch: Batch,
) -> Outcome:
    def is_current(name: str) -> bool:
        return earlier.keys[name] == jobs[name].key

    def refusal(stale: list[str]) -> PadaError:
        return PadaError(
            f"{out} exists, made from other recordings, settings or code; choose another name or pass --overwrite"
        )

    # The group of a subject who failed last time is not in use, so it is never in the way.
    stored = [name for name in earlier.keys if name not in earlier.about.failed_subjects]
    stored += [name for name in earlier.keys if name in jobs and is_current(name)]
    work = plan_work(list(jobs), set(stored), is_current, surplus, existing, refusal)
    folder = out.with_name(f".{out.name}.parts")
    parts = {name: folder / f"{jobs[name].key}.h5" for name in work.make}
    pending = [jobs[name] for name in parts if not parts[name].exists()]
    non_cues: dict[tuple[str, str], Counter[str]] = {}
    for job, result in batch.map(partial(_write_part, labelling, folder), pending, "preprocess", _subject_of):
        if isinstance(result, Failure):
            failures.append(result)
            del parts[job.subject]
        else:
            warnings, accounts = result
            non_cues |= {(job.subject, task): account.non_cues for task, account in accounts.items()}
            for warning in warnings:
                logger.warning(f"{job.subject}: {warning}")

    held = [name for name in jobs if name in parts or name in work.keep]
    sources = {name: out for name in earlier.keys if name not in work.remove} | parts
    spared = stored if existing == "refuse" else []  # a call that may replace nothing takes nothing out of use
    failed = [failure.name for failure in failures if failure.name not in spared]
    failed = sorted({*about.failed_subjects, *failed}, key=natural_key)
    elsewhere = [name for name in about.other_shards_subjects if name not in sources and name not in failed]
    about = replace(about, failed_subjects=failed, other_shards_subjects=elsewhere)
    lists_changed = (failed, elsewhere) != (earlier.about.failed_subjects, earlier.about.other_shards_subjects)
    written = bool(held) and bool(parts or work.remove or lists_changed)
    if written:
        join_parts(out, folder, {name: sources[name] for name in sorted(sources, key=natural_key)}, about)
    shutil.rmtree(folder, ignore_errors=True)
    return Outcome(failures, written, held, non_cues)


def _plan(
    raw: str, cohort: Cohort, settings: PreprocessSettings, overrides: dict[str, SubjectOverrides], batch: Batch
) -> tuple[dict[str, _Job], Labelling, list[Failure]]:
    """A job for each subject whose headers can be read. A public set is not opened, as that downloads it."""
    headers: list[Header] = []
    digests = {}
    failures = []
    examine = partial(_headers_and_digests, None if raw.lower().startswith(PREFIX) else settings)
    for sources, result in batch.map(examine, list(cohort.values()), "read headers", _owner_of):
        if isinstance(result, Failure):
            failures.append(result)
        else:
            headers += result[0]
            digests[_owner_of(sources)] = result[1]
    labelling = recognise_labelling(raw, headers, settings)
    jobs = {name: _job(name, cohort[name], digests[name], labelling, overrides.get(name)) for name in digests}
    _warn_of_shared_files(list(jobs.values()))
    return jobs, labelling, failures


def _headers_and_digests(settings: PreprocessSettings | None, sources: list[Source]) -> tuple[list[Header], list[str]]:
    # Headers first: they refuse an oversized file before it is hashed.
    headers = [header for source in sources for header in read_headers(settings, source)] if settings else []
    first: dict[str, Source] = {}
    for source in sources:
        twin = first.setdefault(source.digest(), source)
        if twin is not source:
            raise PadaError(f"{twin.origin.label} and {source.origin.label} are the same file; remove or exclude one")
    return headers, list(first)


def _overrides_by_subject(
    cohort: Cohort, settings: PreprocessSettings, may_name_others: bool, known: list[str]
) -> dict[str, SubjectOverrides]:
    absent = [typed for typed in settings.overrides if not matching(typed, [*cohort, *known, *settings.exclude])]
    if absent and not may_name_others:
        raise UsageError(f"overrides: no subject {listing(absent)}; there are {listing(cohort)}")
    return {name: each for typed, each in settings.overrides.items() for name in matching(typed, cohort)}


def _job(
    name: str, sources: list[Source], digests: list[str], labelling: Labelling, overrides: SubjectOverrides | None
) -> _Job:
    overrides = overrides or SubjectOverrides()
    inputs = [
        {"session": each.origin.session, "run": each.origin.run, "task": each.origin.task, "sha256": digest}
        for each, digest in zip(sources, digests, strict=True)
    ]
    settings = labelling.settings.model_dump(mode="json", exclude=COHORT_SETTINGS)
    recognised = [labelling.recognised.get(source.origin.task) for source in sources]
    key = fingerprint(code_fingerprint("dataset"), name, inputs, settings, recognised, overrides.model_dump())
    return _Job(name, sources, overrides, inputs, key)


def _warn_of_shared_files(jobs: list[_Job]) -> None:
    owners: dict[str, str] = {}
    shared: dict[str, None] = {}
    for job in jobs:
        for each in job.inputs:
            owner = owners.setdefault(each["sha256"], job.subject)
            if owner != job.subject:
                shared[f"{owner} and {job.subject}"] = None
    if shared:
        logger.warning(f"the same recording is filed under different subjects: {listing(shared, most=3)}")


def _write_part(labelling: Labelling, folder: Path, job: _Job) -> tuple[list[str], dict[str, Account]]:
    keep_freed_memory()
    subject = Subject(job.subject, labelling, job.overrides)
    subject.read(job.sources)
    write_part(folder / f"{job.key}.h5", job.subject, job.key, job.inputs, subject.folds())
    return subject.warnings, subject.accounts


def _owner_of(sources: list[Source]) -> str:
    return sources[0].origin.subject


def _subject_of(job: _Job) -> str:
    return job.subject
