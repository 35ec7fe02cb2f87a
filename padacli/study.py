"""A whole study from one pipeline, skipping what is up to date."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from padacli.batch import Batch, Failure
from padacli.config import Settings
from padacli.errors import PadaError, UsageError, unknown
from padacli.evaluation.comparison import compare
from padacli.evaluation.entrants import Question, read_entrants
from padacli.evaluation.noise import noise_calls, noise_test_run
from padacli.evaluation.scoring import evaluate_run
from padacli.models.registry import find_model, find_recipe
from padacli.pipeline import Layer, merge
from padacli.preprocessing.cohort import preprocess_cohort
from padacli.report.comparison_table import write_comparison
from padacli.report.page import is_current
from padacli.report.quality import write_quality_page
from padacli.report.report import report_key, write_report
from padacli.storage import tables
from padacli.storage.files import Existing
from padacli.storage.run import Run
from padacli.training.devices import find_device
from padacli.training.runs import train_run


@dataclass(frozen=True)
class PlannedRun:
    name: str
    dataset: str
    settings: Settings


def plan_study(files: Sequence[Layer], typed: Sequence[Layer]) -> list[PlannedRun]:
    """A model's own settings outrank the files', typed ones outrank those, and a variant's outrank all."""
    base = merge([*files, *typed])
    study = base.study
    models = (
        study.models
        if "models" in study.model_fields_set or "model" not in base.train.model_fields_set
        else {base.train.model: {}}
    )
    models = {name.lower(): changes for name, changes in models.items()}
    varied = [name.lower() for name in study.vary] or list(models)[:1]
    for name in set(varied) - set(models):
        raise UsageError(f"study.vary: {unknown('model', name, models)}")
    for name in study.variants:
        if not re.fullmatch(r"\w[\w+.-]*", name):
            raise UsageError(f"study.variants: '{name}' names a folder, so use letters, digits and - _ + . only")

    datasets, planned = {base.preprocess.model_dump_json(): "data.h5"}, []
    for variant, model in [("", model) for model in models] + [
        (name, model) for name in study.variants for model in varied
    ]:
        prefer = (model, "train", "preprocess")
        own = Layer(f"study.models.{model}: ", list(models[model].items()), prefer)
        changes = Layer(f"study.variants.{variant}: ", list(study.variants.get(variant, {}).items()), prefer)
        settings = merge([*files, own, *typed, Layer("", [("train.model", model)]), changes])
        find_recipe(settings.train)
        noise_calls(settings.noise)
        dataset = datasets.setdefault(
            settings.preprocess.model_dump_json(),
            f"data-{variant or model}{f'-{model}' if variant and models[model] else ''}.h5",
        )
        planned.append(PlannedRun(f"{model}-{variant}" if variant else settings.train.run_name, dataset, settings))
    for name in dict.fromkeys(each.settings.train.model for each in planned):
        find_model(name).check_installed()  # now, not hours into the study
    return planned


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
    """Outputs of pada's in `out` are replaced where their inputs or settings have changed."""
    find_device(device)
    existing: Existing = "overwrite" if overwrite else "refresh"
    tables.check_replaceable(out / "stats.csv", "compared", overwrite)
    failures, runs, usable = [], [], set()
    for name, settings in {each.dataset: each.settings.preprocess for each in planned}.items():
        outcome = preprocess_cohort(raw, out / name, settings, subjects, existing=existing, batch=batch)
        failures += outcome.failures
        say(f"{out / name}: {'written' if outcome.written else 'up to date' if outcome.current else 'failed'}")
        if outcome.current:
            usable.add(name)
            page = out / name.replace("data", "quality", 1).replace(".h5", ".html")
            if outcome.written or not page.exists():
                write_quality_page([out / name], page, overwrite)

    for each in (each for each in planned if each.dataset in usable):
        run = Run(out / "runs" / each.name)
        trained = train_run([out / each.dataset], run, each.settings, existing=existing, batch=batch, device=device)
        failures += [Failure(f"{each.name} {failure.name}", failure.message) for failure in trained.failures]
        done = [f"trained {trained.trained} models"] if trained.trained else []
        if trained.failures:
            say(f"{run.folder}: failed, and is left out")
            continue
        if not run.has_current(tables.SCORES):
            failures += evaluate_run(run, batch).failures
            done.append("scored")
        noise = tables.read_note(run.folder / tables.NOISE) if run.has_current(tables.NOISE) else None
        if not noise or not noise_calls(each.settings.noise).items() <= noise["noise"].items():
            failures += noise_test_run(run, each.settings.noise, batch).failures
            done.append("tested under noise")
        say(f"{run.folder}: {', '.join(done) or 'up to date'}")
        runs.append(run)

    if runs and (overwrite or not is_current(out / "report.html", "report", report_key(runs))):
        failures += _conclude(runs, out, overwrite, batch)
        say(f"{out / 'report.html'}: written")
    elif runs:
        say(f"{out / 'report.html'}: up to date")
    return failures


def _conclude(runs: list[Run], out: Path, overwrite: bool, batch: Batch) -> list[Failure]:
    failures = []
    if len(runs) > 1:
        try:
            entrants = read_entrants([run.folder for run in runs], Question())
            write_comparison(out / "stats.csv", compare(entrants), entrants, Question())
        except PadaError as error:
            failures.append(Failure("stats", str(error)))
    return failures + write_report(runs, out / "report.html", runs[0].folder.as_posix(), overwrite, batch)
