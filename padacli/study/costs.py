"""Measuring what a run's decoder costs on trials of the run's own size."""

from dataclasses import asdict

from padacli.jobs.batch import limited_threads
from padacli.models.network import InputShape
from padacli.settings import Settings
from padacli.storage import tables
from padacli.storage.freshness import Audit
from padacli.training.costs import measure
from padacli.training.protocols import find_protocol


def measure_run(audit: Audit, settings: Settings, threads: int) -> None:
    """Writes cost.csv in the run: a row per task, for the input of its first subject."""
    first = {record.task: record for record in reversed(audit.current)}
    rows = []
    for task, record in first.items():
        band = tuple(record.settings["preprocess"]["band"])
        shape = InputShape(len(record.input_channels), record.n_samples, len(record.classes), record.sfreq, band)
        with limited_threads(threads):
            costs = measure(shape, find_protocol(settings).settings)
        rows.append({"model": record.model, "task": task} | asdict(costs))
    about = {"models": audit.fingerprint, "threads": threads}
    tables.write_table(audit.run.folder / tables.COST, tables.COST_COLUMNS, rows, about)
