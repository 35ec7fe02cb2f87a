"""Make a run of the `imagery` pipeline the decoder that ships: python -m tests.benchmarks.ship_imagery RUN"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from padacli.storage import shipped
from padacli.storage.run import Run, read_steps, write_model_file


def ship(run):
    records = run.pretrained_records()
    assert records, f"{run.folder} holds no pretrained model"
    shutil.rmtree(shipped.FOLDER / "bases", ignore_errors=True)
    for path, record in records.items():
        # Another lab may have an S001 of its own.
        subjects = {f"PhysioNet's {name}": hashes for name, hashes in record.subjects.items()}
        target = shipped.FOLDER / path.relative_to(run.folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        write_model_file(target, replace(record, subjects=subjects), read_steps(path))


if __name__ == "__main__":
    ship(Run(Path(sys.argv[1])))
