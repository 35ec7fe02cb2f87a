from collections import defaultdict
from typing import TYPE_CHECKING

from padacli.cli.options import Jobs, Runs, Scheduler, Threads
from padacli.cli.output import exit_on_failures, print_table
from padacli.report.plain_tables import number, percent

if TYPE_CHECKING:
    from padacli.evaluation.scoring import Scored


def evaluate(runs: Runs = None, jobs: Jobs = None, threads: Threads = 1, scheduler: Scheduler = None) -> None:
    """Score runs on their test trials; writes scores, predictions and confusions in each.

    \b
    pada evaluate
    pada evaluate runs/pada
    """
    from padacli.jobs.batch import Batch
    from padacli.storage.run import find_runs

    found, batch, failures = find_runs(runs or ()), Batch(jobs, threads, scheduler), []

    from padacli.evaluation.scoring import evaluate_run

    for run in found:
        tested = evaluate_run(run, batch)
        failures += tested.failures
        for task in dict.fromkeys(each.record.task for each in tested.results):
            results = [each for each in tested.results if each.record.task == task]
            saw = max((each.record.target_data_used for each in results), key=len)
            print(f"{run.folder}, task {task}. Target data used: each model saw {saw}.")
            _print_task(results)
    exit_on_failures(failures)


def _print_task(results: "list[Scored]") -> None:
    import numpy as np

    from padacli.evaluation.metrics import accuracy_to_beat_chance, precision_and_recall
    from padacli.storage.tables import METRICS

    by_subject = defaultdict(list)
    for each in results:
        by_subject[each.record.subject].append(each)
    rows, means = [], []
    for subject, own in by_subject.items():
        per_class = np.sum(list({each.record.fold: each.confusion.sum(1) for each in own}.values()), axis=0)
        means.append([np.mean([each.scores[name] for each in own]) for name in METRICS])
        rows.append((subject, per_class.sum(), *_shown(*means[-1]), percent(accuracy_to_beat_chance(per_class))))
    rows.append(("mean", "", *_shown(*np.mean(means, axis=0)), ""))
    print_table(("subject", "trials", "accuracy %", "balanced %", "kappa", "AUC", "beats chance from %"), rows)
    print()
    classes, confusion = list(results[0].record.classes), np.sum([each.confusion for each in results], axis=0)
    rates = ([percent(rate) for rate in pair] for pair in zip(*precision_and_recall(confusion), strict=True))
    print_table(
        ("true \\ predicted", *classes, "precision %", "recall %"),
        [(name, *row, *pair) for name, row, pair in zip(classes, confusion, rates, strict=True)],
    )
    print()


def _shown(accuracy: float, balanced: float, kappa: float, auc: float) -> tuple[str, ...]:
    return percent(accuracy), percent(balanced), number(kappa, ".2f"), number(auc, ".3f")
