"""Carrying out a planned study."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from padacli.errors import PadaError
from padacli.evaluation.noise import noise_calls, noise_test_run
from padacli.evaluation.scoring import evaluate_run, is_scored
from padacli.jobs.batch import Batch, Failure
from padacli.preprocessing.cohort import preprocess_cohort
from padacli.report.experiment import Experiment
from padacli.report.explanation import remove_outdated_explanation
from padacli.report.page import check_replaceable
from padacli.report.quality import write_quality_page
from padacli.settings import Settings
from padacli.storage import tables
from padacli.storage.freshness import Existing, audit_run
from padacli.storage.run import Run
from padacli.study.conclusion import REPORT, STATS, conclude
from padacli.study.controls import run_controls
from padacli.study.costs import measure_run
from padacli.study.planning import Plan
from padacli.training.device_option import check_device
from padacli.training.runs import train_run

Say = Callable[[str], None]


def run_study(
    plan: Plan, raw: str, out: Path, subjects: Sequence[str], overwrite: bool, batch: Batch, device: str, say: Say
) -> list[Failure]:
    """Outputs of pada's in `out` are replaced where their inputs, settings or code have changed."""
    check_device(device, is_local=not batch.scheduler)
    existing: Existing = "overwrite" if overwrite else "refresh"
    tables.check_replaceable(out / STATS, "compared", overwrite)
    check_replaceable(out / REPORT, "report", overwrite)
    failures = []
    held = {}  # by dataset, the subjects of this call
    for name, settings in {each.dataset: each.settings.preprocess for each in plan.runs}.items():
        outcome = preprocess_cohort(raw, out / name, settings, subjects, existing=existing, batch=batch)
        failures += outcome.failures
        say(f"{out / name}: {'written' if outcome.written else 'up to date' if outcome.subjects else 'failed'}")
        held[name] = outcome.subjects
        page = out / name.replace("data", "quality", 1).replace(".h5", ".html")
        if outcome.written or (outcome.subjects and not page.exists()):
            write_quality_page([out / name], page, overwrite)

    scored = {}
    for each in plan.runs:
        only = held[each.dataset]
        if not only:
            continue
        run = Run(out / "runs" / each.name)
        trained = train_run([out / each.dataset], run, each.settings, (), (1, 1), existing, batch, device, only)
        failures += [Failure(f"{each.name} {failure.name}", failure.message) for failure in trained.failures]
        done = [f"trained {trained.trained} models"] if trained.trained else []
        if not trained.failures:
            measures = {other.settings.measure for other in plan.experiments if each.name in other.runs}
            failures += _update_tables(run, each.settings, measures, batch, done)
        if trained.failures or not is_scored(audit_run(run)):
            say(f"{run.folder}: failed, and is left out")
            continue
        say(f"{run.folder}: {', '.join(done) or 'up to date'}")
        scored[each.name] = run
        if each is plan.runs[0] and each.settings.study.controls:
            for row in run_controls(run, each.settings, raw, out / "controls", subjects, existing, batch, device):
                say(f"control, {row['task']}, {row['verdict']}: {row['finding']}")

    if scored:
        failures += conclude(_experiments(plan, scored), plan.metric, out, overwrite, batch, say)
    return failures


def _update_tables(
    run: Run, settings: Settings, measures: Collection[str], batch: Batch, done: list[str]
) -> list[Failure]:
    """Make the tables that the run's experiments need, remove outdated ones, and add to `done` what that took."""
    audit = audit_run(run)
    failures = []
    if not is_scored(audit):
        failures += evaluate_run(run, batch).failures
        done.append("scored")
    if not is_scored(audit):
        return failures
    note = tables.read_note(run.folder / tables.NOISE) if audit.has_current(tables.NOISE) else None
    if "noise" in measures and not (note and noise_calls(settings.noise).items() <= note["noise"].items()):
        failures += noise_test_run(run, settings.noise, batch).failures
        done.append("tested under noise")
    if "cost" in measures and not audit.has_current(tables.COST):
        try:
            measure_run(audit, settings, batch.threads)
            done.append("measured its cost")
        except PadaError as error:
            failures.append(Failure(f"the cost of {run.folder.name}", str(error)))
    for name in tables.RUN_TABLES:
        note = tables.read_note(run.folder / name)
        if note and "models" in note and not audit.has_current(name):
            tables.remove_table(run.folder / name)
    remove_outdated_explanation(audit)
    return failures


def _experiments(plan: Plan, scored: dict[str, Run]) -> list[Experiment]:
    """With the runs that succeeded."""
    experiments = []
    for each in plan.experiments:
        runs = [scored[name] for name in each.runs if name in scored]
        title = each.settings.title or each.name[0].upper() + each.name[1:]
        if runs:
            experiments.append(Experiment(each.name, title, each.settings.measure, runs))
    return experiments
