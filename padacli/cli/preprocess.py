from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from padacli.cli.options import (
    Assignments,
    Jobs,
    Overwrite,
    Pipeline,
    Raw,
    Scheduler,
    Shard,
    Subjects,
    Threads,
    flag,
    parse_names,
    parse_shard,
    study_files,
)
from padacli.cli.output import exit_on_failures, print_table
from padacli.errors import counted, listing


def preprocess(
    raw: Raw,
    out: Annotated[Path, typer.Argument(metavar="OUT.h5", help="The dataset to write.")],
    events: Annotated[str | None, flag("preprocess.events", "NAME=MARKER,...")] = None,
    band: Annotated[str | None, flag("preprocess.band", "LOW,HIGH")] = None,
    window: Annotated[str | None, flag("preprocess.window", "START,END")] = None,
    sfreq: Annotated[str | None, flag("preprocess.sfreq", "HZ")] = None,
    ica: Annotated[bool | None, flag("preprocess.ica", "", "--ica/--no-ica")] = None,
    split: Annotated[str | None, flag("preprocess.split", "KIND")] = None,
    test_sessions: Annotated[str | None, flag("preprocess.test_sessions", "4,5")] = None,
    test_runs: Annotated[str | None, flag("preprocess.test_runs", "12")] = None,
    folds: Annotated[str | None, flag("preprocess.folds", "K")] = None,
    train_trials: Annotated[str | None, flag("preprocess.train_trials", "N")] = None,
    seed: Annotated[str | None, flag("preprocess.seed", "N")] = None,
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    subjects: Subjects = "",
    shard: Shard = "1/1",
    jobs: Jobs = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Filter, cut, split and clean recordings into one dataset file.

    \b
    pada preprocess raw/ out.h5
    pada preprocess raw/ out.h5 --events left=1,right=2 --band 8,30 --train-trials 12
    """
    from padacli.settings.resolving import resolve_settings

    flags = dict(
        events=events,
        band=band,
        window=window,
        sfreq=sfreq,
        ica=ica,
        split=split,
        test_sessions=test_sessions,
        test_runs=test_runs,
        folds=folds,
        train_trials=train_trials,
        seed=seed,
    )
    settings = resolve_settings(study_files(pipeline, raw), assignments or (), "preprocess", flags).preprocess

    from padacli.jobs.batch import Batch
    from padacli.preprocessing.cohort import preprocess_cohort

    outcome = preprocess_cohort(
        raw,
        out,
        settings,
        parse_names(subjects),
        parse_shard(shard),
        "overwrite" if overwrite else "refuse",
        Batch(jobs, threads, scheduler),
    )
    if outcome.written:
        _print_dataset(out, outcome.non_cues)
    elif not outcome.failures:
        print(f"{out} exists and is up to date; --overwrite makes it again.")
    exit_on_failures(outcome.failures)


def _print_dataset(path: Path, non_cues: dict[tuple[str, str], Counter[str]]) -> None:
    from padacli.cleaning.wording import fault_lines
    from padacli.epoching.account import Account, account_of_fold
    from padacli.preprocessing.findings import lasting_faults
    from padacli.storage.dataset import Dataset, by_reason

    dataset = Dataset(path)
    keys = dataset.fold_keys()
    rows = []
    remarks = defaultdict(list)
    accounts: dict[str, Account] = defaultdict(Account)
    tasks: dict[str, None] = {}
    splits: dict[str, None] = {}
    faults: dict[str, list[Any]] = defaultdict(list)
    for key in (key for key in keys if key.fold == 0):
        fold = dataset.summary(key, with_steps=False)
        task = fold.task
        quality = fold.quality
        account = account_of_fold(task.n_markers, task.n_non_cues, non_cues.get(key[:2]), quality.dropped.values())
        accounts[key.task].add(account)
        classes = ", ".join(f"{name} = {'+'.join(markers)}" for name, markers in task.classes.items())
        tasks[f"Task {key.task}: {classes}; {task.window[0]:g} to {task.window[1]:g} s"] = None
        runs = {trial.rpartition("/")[0] for trial in fold.trial_ids}
        sessions = {run.rpartition("/")[0] for run in runs}
        rows.append(
            (
                *key[:2],
                len(sessions),
                len(runs),
                len(fold.channels),
                account.markers,
                fold.n_train,
                fold.n_test,
                account.trials - fold.n_train - fold.n_test,
                len(quality.dropped),
                task.n_non_cues,
                len(quality.ica_removed),
            )
        )
        splits[quality.split] = None
        faults[key.task] += quality.faults.values()
        left_out = by_reason(quality.left_out)
        for remark in (
            *task.notes,
            quality.ica_note,
            *filter(None, [quality.split_note]),
            *lasting_faults(fold),
            *(f"channels left out ({reason}): {listing(names)}" for reason, names in left_out.items()),
            *(f"trials dropped: {reason}" for reason in by_reason(quality.dropped)),
        ):
            remarks[remark].append(key.subject)

    everyone = {key.subject for key in keys}
    print(*tasks, sep="\n", end="\n\n")
    counts = ("markers", "train", "test", "unused", "dropped", "non-cues")
    header = ("subject", "task", "sessions", "runs", "channels", *counts, "ICA removed")
    print_table(header, rows, text_columns=(0, 1))
    print()
    for name, account in accounts.items():
        print(f"Task {name}: {account}")
        for line in fault_lines(faults[name]):
            print(f"Task {name}: {line}")
    for remark, names in remarks.items():
        print(f"{'All subjects' if set(names) == everyone else listing(dict.fromkeys(names), most=6)}: {remark}")
    n_folds = max(key.fold for key in keys) + 1
    folds = f", first of {n_folds} folds shown" if n_folds > 1 else ""
    print(
        f"Wrote {path}: {counted(len(everyone), 'subject')}, {task.band[0]:g}-{task.band[1]:g} Hz "
        f"at {task.sfreq:g} Hz, {' or '.join(splits).replace('none', 'no')} split{folds}."
    )
