import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from padacli.cli.options import Assignments, Jobs, Pipeline, Raw, Subjects, flag, parse_names, study_files
from padacli.cli.output import exit_on_failures, print_table

if TYPE_CHECKING:
    from padacli.epoching.account import Account
    from padacli.preprocessing.preview import Preview
    from padacli.recordings.survey import Header, Unreadable


def inspect(
    raw: Raw,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list instead of a table.")] = False,
    events: Annotated[str | None, flag("preprocess.events", "NAME=MARKER,...")] = None,
    window: Annotated[str | None, flag("preprocess.window", "START,END")] = None,
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    subjects: Subjects = "",
    jobs: Jobs = None,
) -> None:
    """List recordings and say what preprocess will make of their markers.

    \b
    pada inspect raw/
    pada inspect raw/ --events left=1,right=2 --json
    """
    from padacli.jobs.batch import Batch, Failure
    from padacli.names import select_subjects
    from padacli.preprocessing.preview import preview
    from padacli.recordings.cohort import find_cohort
    from padacli.recordings.survey import Header, differences, survey
    from padacli.settings.resolving import resolve_settings

    flags = {"events": events, "window": window}
    settings = resolve_settings(study_files(pipeline, raw), assignments or (), "preprocess", flags).preprocess
    cohort = find_cohort(raw, settings)
    chosen = {name: cohort[name] for name in select_subjects(cohort, parse_names(subjects))}
    found = survey(chosen, settings, Batch(jobs))
    headers = [each for each in found if isinstance(each, Header)]
    odd = differences(headers)
    foreseen = preview(raw, headers, settings)
    if as_json:
        entries = [_entry(each, odd[each.origin], foreseen.accounts.get(each.origin, {})) for each in found]
        print(json.dumps(entries, indent=1))
    else:
        columns = ("recording", "subject", "session", "run", "channels", "Hz", "seconds", "events", "differs")
        print_table(columns, [_row(raw, each, odd[each.origin]) for each in found], (0, 1, 7, 8))
        print()
        _print_preview(foreseen)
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


def _entry(found: "Header | Unreadable", differs: list[str], accounts: "dict[str, Account]") -> dict[str, Any]:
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
        "accounts": {task: vars(account) for task, account in accounts.items()},
    }


def _print_preview(foreseen: "Preview") -> None:
    for remark in foreseen.remarks:
        print(remark)
    for task, account in foreseen.totals().items():
        print(f"Task {task}: {account}")
    for line in foreseen.conclusion:
        print(line)
