"""Carrying out a planned study."""

from collections.abc import Callable, Sequence
from pathlib import Path

from padacli.errors import PadaError
from padacli.evaluation.noise import noise_calls, noise_test_run
from padacli.evaluation.scoring import evaluate_run
from padacli.jobs.batch import Batch, Failure
from padacli.preprocessing.cohort import preprocess_cohort
from padacli.report.comparison_table import write_comparison
from padacli.report.page import is_current
from padacli.report.quality import write_quality_page
from padacli.report.report import report_key, write_report
from padacli.settings.noise import NoiseSettings
from padacli.statistics.compared_runs import Question, read_compared
from padacli.statistics.comparison import compare
from padacli.storage import tables
from padacli.storage.freshness import Existing, audit_run
from padacli.storage.run import Run
from padacli.study.controls import run_controls
from padacli.study.planning import PlannedRun
from padacli.training.devices import find_device
from padacli.training.runs import train_run


def run_study(
    planned: Sequence[PlannedRun],
    raw: str,
    out: Path,
    subjects: Sequence[str],
    overwrite: bool,
    batch: Batch,
    device: str,
    say: Callable[[str], None],
) -> list[Failure]:
    """Outputs of pada's in `out` are replaced where their inputs, settings or code have changed."""
    find_device(device)
    existing: Existing = "overwrite" if overwrite else "refresh"
    tables.check_replaceable(out / "stats.csv", "compared", overwrite)
    failures = []
    held = {}  # by dataset, the subjects of this call
    for name, settings in {each.dataset: each.settings.preprocess for each in planned}.items():
        outcome = preprocess_cohort(raw, out / name, settings, subjects, existing=existing, batch=batch)
        failures += outcome.failures
        say(f"{out / name}: {'written' if outcome.written else 'up to date' if outcome.subjects else 'failed'}")
        held[name] = outcome.subjects
        page = out / name.replace("data", "quality", 1).replace(".h5", ".html")
        if outcome.written or (outcome.subjects and not page.exists()):
            write_quality_page([out / name], page, overwrite)

    runs = []
    for each in (each for each in planned if held[each.dataset]):
        run = Run(out / "runs" / each.name)
        only = held[each.dataset]
        trained = train_run([out / each.dataset], run, each.settings, (), (1, 1), existing, batch, device, only)
        failures += [Failure(f"{each.name} {failure.name}", failure.message) for failure in trained.failures]
        if trained.failures:
            say(f"{run.folder}: failed, and is left out")
            continue
        done = [f"trained {trained.trained} models"] if trained.trained else []
        failures += _score(run, each.settings.noise, batch, done)
        say(f"{run.folder}: {', '.join(done) or 'up to date'}")
        runs.append(run)
        if each is planned[0] and each.settings.study.controls and audit_run(run).has_current(tables.SCORES):
            for row in run_controls(run, each.settings, raw, out / "controls", subjects, existing, batch, device):
                say(f"control, {row['task']}, {row['verdict']}: {row['finding']}")

    if runs and (overwrite or not is_current(out / "report.html", "report", report_key(runs))):
        failures += _conclude(runs, out, overwrite, batch)
        say(f"{out / 'report.html'}: written")
    elif runs:
        say(f"{out / 'report.html'}: up to date")
    return failures


def _score(run: Run, noise: NoiseSettings, batch: Batch, done: list[str]) -> list[Failure]:
    """Bring the run's tables up to date, and add to `done` what that took."""
    audit = audit_run(run)
    failures = []
    if not audit.has_current(tables.SCORES):
        failures += evaluate_run(run, batch).failures
        done.append("scored")
    note = tables.read_note(run.folder / tables.NOISE) if audit.has_current(tables.NOISE) else None
    if not note or not noise_calls(noise).items() <= note["noise"].items():
        failures += noise_test_run(run, noise, batch).failures
        done.append("tested under noise")
    if not audit.has_current(tables.CONTROLS):
        tables.remove_table(run.folder / tables.CONTROLS)
    return failures


def _conclude(runs: list[Run], out: Path, overwrite: bool, batch: Batch) -> list[Failure]:
    """The report, and beside it either its own stats.csv or none."""
    failures = []
    tables.remove_table(out / "stats.csv")
    if len(runs) > 1:
        try:
            compared = read_compared([run.folder for run in runs], Question())
            write_comparison(out / "stats.csv", compare(compared), compared, Question())
        except PadaError as error:
            failures.append(Failure("stats", str(error)))
    return failures + write_report(runs, out / "report.html", runs[0].folder.as_posix(), overwrite, batch)
