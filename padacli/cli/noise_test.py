from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean, stdev
from typing import TYPE_CHECKING, Annotated

from padacli.cli.options import Assignments, Jobs, Pipeline, Runs, Scheduler, Threads, flag, study_files
from padacli.cli.output import exit_on_failures, print_table
from padacli.report.plain_tables import percent

if TYPE_CHECKING:
    from padacli.evaluation.noise import Noisy


def noise_test(
    runs: Runs = None,
    levels: Annotated[str | None, flag("noise.levels", "0,0.2,0.5")] = None,
    kind: Annotated[str | None, flag("noise.kind", "KIND")] = None,
    repeats: Annotated[str | None, flag("noise.repeats", "N")] = None,
    seed: Annotated[str | None, flag("noise.seed", "N")] = None,
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    jobs: Jobs = None,
    threads: Threads = 1,
    scheduler: Scheduler = None,
) -> None:
    """Score runs with noise added to their test trials; writes noise.csv in each.

    \b
    pada noise-test --levels 0,0.2,0.5
    pada noise-test runs/pada --kind in-band,blink,channel-loss
    """
    from padacli.jobs.batch import Batch
    from padacli.settings.resolving import resolve_settings
    from padacli.storage.run import find_runs

    flags = {"levels": levels, "kind": kind, "repeats": repeats, "seed": seed}
    settings = resolve_settings(study_files(pipeline), assignments or (), "noise", flags).noise
    found = find_runs(runs or ())
    batch = Batch(jobs, threads, scheduler)
    failures = []
    rows = []

    from padacli.evaluation.noise import noise_test_run

    for run in found:
        tested = noise_test_run(run, settings, batch)
        failures += tested.failures
        rows += [(run.folder, *row) for row in _curve(tested.results)]
    if rows:
        print(f"Mean over subjects. Spread: standard deviation of {settings.repeats} repeats.")
        print_table(
            ("run", "task", "kind", "level", "accuracy %", "spread", "drop in points"), rows, text_columns=(0, 1, 2)
        )
    exit_on_failures(failures)


def _curve(results: "list[Noisy]") -> Iterator[tuple[str, ...]]:
    from padacli.statistics.compared_runs import subject_means

    draws = defaultdict(list)
    for row in (row for each in results for row in each.rows):
        draws[(row["kind"], row["level"]), row["repeat"]].append(row)
    means = {draw: subject_means(rows) for draw, rows in draws.items()}
    for task, clean in subject_means(each.clean for each in results).items():
        for kind, level in sorted({condition for condition, _ in draws}):
            repeats = [fmean(each[task].values()) for (at, _), each in means.items() if at == (kind, level)]
            spread = percent(stdev(repeats)) if len(repeats) > 1 else "-"
            drop = fmean(clean.values()) - fmean(repeats)
            yield task, kind, f"{level:g}", percent(fmean(repeats)), spread, percent(drop)
