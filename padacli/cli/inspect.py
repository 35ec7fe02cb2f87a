import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from padacli.cli.options import Assignments, Jobs, Pipeline, Raw, Subjects, parse_names, study_files
from padacli.cli.output import exit_on_failures, print_table
from padacli.errors import PadaError

if TYPE_CHECKING:
    from padacli.recordings.survey import Header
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
    from padacli.recordings.markers import describe_counts
    from padacli.recordings.survey import differences, survey
    from padacli.settings.resolving import resolve_settings

    settings = resolve_settings(study_files(pipeline, raw), assignments or (), "preprocess").preprocess
    cohort = find_cohort(raw, settings)
    headers = survey(
        {name: cohort[name] for name in select_subjects(cohort, parse_names(subjects))},
        settings,
        Batch(jobs),
    )
    odd = differences(headers)
    if as_json:
        print(json.dumps([_entry(header, odd[header.origin]) for header in headers], indent=1))
    else:
        rows = [
            (
                origin.label.removeprefix(raw.removeprefix("./")).lstrip("/\\ ") or origin.label,
                *(origin.subject, origin.session, origin.run),
                *(
                    ("-", "-", "-", "unreadable")
                    if each.error
                    else (
                        len(each.channels),
                        f"{each.sfreq:g}",
                        f"{each.n_samples / each.sfreq:.0f}",
                        describe_counts(each.markers, most=8),
                    )
                ),
                "; ".join(odd[origin]),
            )
            for each in headers
            for origin in [each.origin]
        ]
        print_table(
            ("recording", "subject", "session", "run", "channels", "Hz", "seconds", "events", "differs"),
            rows,
            (0, 1, 7, 8),
        )
        print()
        _print_classes(raw, headers, settings)
    exit_on_failures([Failure(each.origin.subject, each.error) for each in headers if each.error])


def _entry(header: "Header", differs: list[str]) -> dict[str, Any]:
    origin = header.origin
    entry = {
        "path": origin.label,
        "subject": origin.subject,
        "session": origin.session,
        "run": origin.run,
        "task": origin.task,
    }
    if header.error:
        return entry | {"error": header.error}
    sizes = {"n_channels": len(header.channels), "sfreq": header.sfreq, "n_samples": header.n_samples}
    return entry | sizes | {"events": dict(header.markers), "channels": header.channels, "differs": differs}


def _print_classes(raw: str, headers: "list[Header]", settings: "PreprocessSettings") -> None:
    from padacli.recordings.markers import events_option
    from padacli.recordings.survey import recognise_labelling

    try:
        labelling = recognise_labelling(raw, headers, settings)
    except PadaError as ambiguous:
        print(ambiguous)
        return
    tasks = {
        name: classes
        for each in headers
        if not each.error
        for name, classes in labelling.tasks(each.origin, each.classes).items()
    }
    for name, classes in tasks.items():
        print(f"preprocess will take task {name} as: {events_option(classes)}")
