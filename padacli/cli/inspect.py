import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from padacli.cli.options import Assignments, Jobs, Pipeline, Raw, Subjects, parse_names, study_files
from padacli.cli.output import exit_on_failures, print_table
from padacli.errors import PadaError

if TYPE_CHECKING:
    from padacli.recordings.survey import Header, Unreadable
    from padacli.settings.preprocess import PreprocessSettings


def inspect(
    raw: Raw,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list instead of a table.")] = False,
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    subjects: Subjects = "",
    jobs: Jobs = None,
) -> None:
    """List recordings from their headers and events, and flag those that differ from the rest.

    \b
    pada inspect raw/
    pada inspect raw/ --json
    """
    from padacli.jobs.batch import Batch, Failure
    from padacli.names import select_subjects
    from padacli.recordings.cohort import find_cohort
    from padacli.recordings.survey import Header, differences, survey
    from padacli.settings.resolving import resolve_settings

    settings = resolve_settings(study_files(pipeline, raw), assignments or (), "preprocess").preprocess
    cohort = find_cohort(raw, settings)
    chosen = {name: cohort[name] for name in select_subjects(cohort, parse_names(subjects))}
    found = survey(chosen, settings, Batch(jobs))
    headers = [each for each in found if isinstance(each, Header)]
    odd = differences(headers)
    if as_json:
        print(json.dumps([_entry(each, odd[each.origin]) for each in found], indent=1))
    else:
        columns = ("recording", "subject", "session", "run", "channels", "Hz", "seconds", "events", "differs")
        print_table(columns, [_row(raw, each, odd[each.origin]) for each in found], (0, 1, 7, 8))
        print()
        _print_classes(raw, headers, settings)
    exit_on_failures([Failure(each.origin.subject, each.error) for each in found if not isinstance(each, Header)])


def _row(raw: str, found: "Header | Unreadable", differs: list[str]) -> tuple[object, ...]:
    from padacli.recordings.markers import describe_counts
    from padacli.recordings.survey import Header

    origin = found.origin
    name = origin.label.removeprefix(raw.removeprefix("./")).lstrip("/\\ ") or origin.label
    whose = (name, origin.subject, origin.session, origin.run)
    if not isinstance(found, Header):
        return (*whose, "-", "-", "-", "unreadable", "")
    recording = found.recording
    sizes = (len(recording.names), f"{recording.sfreq:g}", f"{recording.n_samples / recording.sfreq:.0f}")
    return (*whose, *sizes, describe_counts(found.markers, most=8), "; ".join(differs))


def _entry(found: "Header | Unreadable", differs: list[str]) -> dict[str, Any]:
    from padacli.recordings.survey import Header

    origin = found.origin
    entry = {
        "path": origin.label,
        "subject": origin.subject,
        "session": origin.session,
        "run": origin.run,
        "task": origin.task,
    }
    if not isinstance(found, Header):
        return entry | {"error": found.error}
    return entry | {
        "n_channels": len(found.channels),
        "sfreq": found.recording.sfreq,
        "n_samples": found.recording.n_samples,
        "events": dict(found.markers),
        "channels": found.channels,
        "differs": differs,
    }


def _print_classes(raw: str, headers: "list[Header]", settings: "PreprocessSettings") -> None:
    from padacli.recordings.markers import Tasks, events_option
    from padacli.recordings.survey import recognise_labelling

    try:
        labelling = recognise_labelling(raw, headers, settings)
    except PadaError as ambiguous:
        print(ambiguous)
        return
    tasks: Tasks = {}
    for header in headers:
        tasks |= labelling.tasks(header.origin, header.classes)
    for name, classes in tasks.items():
        print(f"preprocess will take task {name} as: {events_option(classes)}")
