"""What a run holds beside its models: the table of its search, and a copy of the user's own code."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from padacli.settings.model_names import local_name
from padacli.settings.named_code import remembered_sources
from padacli.storage import tables
from padacli.storage.files import appearing_whole, fingerprint
from padacli.storage.run import ModelRecord, Run, read_history
from padacli.training.candidates import stored_candidates
from padacli.training.search import FAILED

SEARCH = "search.csv"

_RESULTS = ("balanced_accuracy", "log_loss", "n_folds", "status", "chosen")


def write_search_table(run: Run) -> None:
    """A row per model and candidate, from the model files. A run without a search has no such table."""
    path = run.folder / SEARCH
    records = {file: record for file, record in run.records().items() if record.settings["train"].get("search")}
    if not records:
        tables.remove_table(path)
        return
    note = {"searched": fingerprint([record.key for record in records.values()])}
    if (tables.read_note(path) or {}).get("searched") == note["searched"]:
        return
    rows = [row for file, record in records.items() for row in _rows(file, record)]
    varied = dict.fromkeys(column for row in rows for column in row if column not in _RESULTS)
    tables.write_table(path, [*varied, *_RESULTS], rows, note)


def copy_code(run: Run, model: str) -> None:
    """For readers and colleagues. pada itself never executes this copy unless somebody names it."""
    local = local_name(model)
    for name, text in remembered_sources(local.file, local.digest).items() if local else ():
        path = run.folder / "code" / name
        if not (path.is_file() and path.read_bytes() == text):
            with appearing_whole(path) as temporary:
                temporary.write_bytes(text)


def _rows(file: Path, record: ModelRecord) -> Iterator[tables.Row]:
    history = read_history(file)
    model = {"model": record.model, **record.fold_key._asdict(), "seed": record.seed}
    for index, candidate in enumerate(stored_candidates(record.settings["train"])):
        scores = history["search_scores"][index]
        tried = scores[~np.isnan(scores[:, 0])]
        failed = FAILED in tried
        chosen = index == history["search_choice"]
        status = "failed" if failed else "finished" if len(tried) == len(scores) else "dropped"
        means = [np.nan, np.nan] if failed else tried.mean(0).tolist()
        results = dict(zip(_RESULTS, (*means, len(tried), status, int(chosen)), strict=True))
        yield model | {"candidate": index + 1} | _columns(candidate, [*model, "candidate", *_RESULTS]) | results


def _columns(candidate: tables.Row, taken: list[str]) -> tables.Row:
    """A setting goes by its bare name where that is free."""
    names = [key.partition(".")[2] for key in candidate]
    columns = {}
    for name, (key, value) in zip(names, candidate.items(), strict=True):
        is_free = name not in taken and names.count(name) == 1
        columns[name if is_free else key] = str(value) if isinstance(value, list | dict | None) else value
    return columns
