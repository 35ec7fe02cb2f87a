from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any

import typer

from padacli.cli.options import Jobs, Runs, Scheduler, Threads
from padacli.cli.output import exit_on_failures, print_table
from padacli.errors import counted
from padacli.report.plain_tables import number, percent

if TYPE_CHECKING:
    from padacli.evaluation.scoring import Scored

_SCORES = ("accuracy %", "balanced %", "kappa", "AUC")


def evaluate(
    runs: Runs = None,
    permutations: Annotated[
        int,
        typer.Option(
            min=0,
            max=1_000_000,
            metavar="N",
            show_default=False,
            help="Add a p per subject, from N permutations of the test trials' labels.",
        ),
    ] = 0,
    jobs: Jobs = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
) -> None:
    """Score runs on their test trials.

    Writes scores, predictions and confusions in each run, and scores per subject and session.

    \b
    pada evaluate
    pada evaluate runs/pada --permutations 1000
    """
    from padacli.jobs.batch import Batch
    from padacli.storage.run import find_runs

    found = find_runs(runs or ())
    batch = Batch(jobs, threads, scheduler)

    from padacli.evaluation.controls import quick_controls
    from padacli.evaluation.scoring import evaluate_run

    failures = []
    for run in found:
        evaluation = evaluate_run(run, batch, permutations)
        failures += evaluation.failures
        controls = quick_controls(run, [each.record for each in evaluation.results])
        for task in dict.fromkeys(each.record.task for each in evaluation.results):
            results = [each for each in evaluation.results if each.record.task == task]
            used = max((each.record.target_data_used for each in results), key=len)
            print(f"{run.folder}, task {task}. Target data used: each model saw {used}.")
            _print_subjects([row for row in evaluation.subjects if row["task"] == task], permutations)
            _print_caveats(results, [row for row in controls if row["task"] == task])
            _print_sessions([row for row in evaluation.sessions if row["task"] == task])
            _print_confusion(results)
    exit_on_failures(failures)


def _print_subjects(subjects: Sequence[dict[str, Any]], permutations: int) -> None:
    from padacli.evaluation.scoring import count_above_chance, count_usable

    header = ["subject", "trials", *_SCORES, "chance threshold %", "ITR bits/min"]
    rows = []
    for row in subjects:
        threshold = percent(row["chance_threshold"])
        rows.append([row["subject"], row["n_test"], *_mean_scores([row]), threshold, f"{row['bits_per_minute']:.2f}"])
    rate = fmean(row["bits_per_minute"] for row in subjects)
    mean = ["mean", "", *_mean_scores(subjects), "", f"{rate:.2f}"]
    if permutations:
        header.append("permutation p")
        mean.append("")
        for cells, row in zip(rows, subjects, strict=True):
            cells.append(f"{row['p_permutation']:.3g}")
    print_table(header, [*rows, mean])

    def share(count: int) -> str:
        return f"{count} of {counted(len(subjects), 'subject')} ({100 * count / len(subjects):.0f} %)"

    print(f"Above chance: {share(count_above_chance(subjects))}. Above 70 %: {share(count_usable(subjects))}.")
    if any(row["above_chance"] != (row["accuracy"] >= row["chance_threshold"] - 1e-9) for row in subjects):
        print("Where the classes are unequal, above chance is judged by balanced accuracy, not by the threshold.")
    print("ITR is Wolpaw's, from balanced accuracy and the time from cue to window's end, without pauses.")
    if permutations:
        significant = sum(row["p_permutation"] <= 0.05 for row in subjects)
        print(
            f"p ≤ 0.05, uncorrected: {share(significant)}. The test trials' labels were permuted {permutations} times "
            "within each session and fold, against fixed predictions; the statistic is balanced accuracy."
        )
    print()


def _print_caveats(results: "Sequence[Scored]", controls: Sequence[dict[str, Any]]) -> None:
    from padacli.signals.trials import HOPELESS, REJECTED

    lines = [
        f"Control {row['control']} is flagged. {row['finding']}" for row in controls if row["verdict"] == "flagged"
    ]
    others = [f"{row['control']} {row['verdict']}" for row in controls if row["verdict"] != "flagged"]
    if others:
        lines.append(f"Controls: {', '.join(others)}.")
    rows = (row for each in results for row in each.predictions)
    faults = {(row["subject"], row["trial"]): row.get("faults", "") for row in rows}
    marked = sum(HOPELESS in cell or REJECTED in cell for cell in faults.values())
    if marked:
        lines.append(
            f"Beyond repair or above reject, and scored all the same: {counted(marked, 'test trial')}; "
            "see the faults in predictions.csv."
        )
    if lines:
        print(*lines, sep="\n", end="\n\n")


def _print_sessions(sessions: Sequence[dict[str, Any]]) -> None:
    from padacli.names import natural_key

    if len(sessions) == len({row["subject"] for row in sessions}):
        return
    rows = []
    for name in sorted({row["session"] for row in sessions}, key=natural_key):
        own = [row for row in sessions if row["session"] == name]
        rows.append((name, len(own), *_mean_scores(own)))
    print_table(("session", "subjects", *_SCORES), rows)
    print()


def _print_confusion(results: "Sequence[Scored]") -> None:
    import numpy as np

    from padacli.evaluation.metrics import precision_and_recall

    classes = list(results[0].record.classes)
    confusion = np.sum([each.confusion for each in results], axis=0)
    rows = []
    for name, counts, precision, recall in zip(classes, confusion, *precision_and_recall(confusion), strict=True):
        rows.append((name, *counts, percent(precision), percent(recall)))
    print_table(("true \\ predicted", *classes, "precision %", "recall %"), rows)
    print()


def _mean_scores(rows: Sequence[dict[str, Any]]) -> tuple[str, ...]:
    def mean(name: str) -> float:
        return fmean(row[name] for row in rows)

    accuracies = (percent(mean("accuracy")), percent(mean("balanced_accuracy")))
    return *accuracies, number(mean("kappa"), "z.2f"), number(mean("auc"), ".3f")
