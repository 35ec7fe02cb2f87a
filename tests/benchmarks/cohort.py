"""A simulated four-task cohort through pipelines/cohort-loop.sh, with time and peak memory per stage.

    python -m tests.benchmarks.cohort WORK SUBJECTS EPOCHS [small]

Subjects have 69 electrodes at 250 Hz and 20 trials per task; `small` ones 4 channels and one task of 8 trials.
"""

import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from padacli.report.plain_tables import Table
from tests.helpers import COMMAND
from tests.recordings.test_neuroscan import ELECTRODES, neuroscan_subject
from tests.writers import write_cnt

# Stands in for `pada` on the PATH. ru_maxrss is the largest single process, that is, one job.
METER = f"""#!{sys.executable} -S
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call([{COMMAND!r}, *sys.argv[1:]])
stage = sys.argv[1] + (" " + sys.argv[sys.argv.index("--model") + 1] if "--model" in sys.argv else "")
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
with open("meter.txt", "a") as file:
    print(stage, time.perf_counter() - started, peak, sep=",", file=file)
sys.exit(status)
"""


def write_study(n_subjects, epochs, small):
    """One simulated recording, mixed and labelled anew for each subject."""
    sfreq, n_tasks, per_task = (100, 1, 8) if small else (250, 4, 20)
    signals, cues = neuroscan_subject(0, n_tasks * per_task, sfreq)
    kept = [ELECTRODES.index(name) for name in ("C3", "CZ", "C4", "VEO")] if small else range(69)
    signals, names = signals[kept].astype(np.float32), [ELECTRODES[index] for index in kept]
    by_hand = {hand: [onset for onset, code in cues if code == hand] for hand in "12"}
    for number in range(n_subjects):
        rng = np.random.default_rng(number)
        coded = [
            (at, int(hand) + 2 * (n % n_tasks)) for hand in "12" for n, at in enumerate(rng.permutation(by_hand[hand]))
        ]
        gains = rng.uniform(0.7, 1.4, (len(names), 1)).astype(np.float32)
        write_cnt(f"raw/S{number + 1:04}.cnt", signals * gains, names, sfreq, sorted(coded), 16)
    study = subprocess.run([COMMAND, "template", "neuroscan-227"], capture_output=True, text=True, check=True).stdout
    study = (
        "events: left=1,right=2\nsfreq: 100\nwindow: 0,2\nrepeats: 1\n" if small else study.replace("YOUR_CODE_", "")
    )
    Path("raw/pada.yaml").write_text(f"{study}epochs: {epochs}\n")


def main(work, n_subjects, epochs, small=False):
    script = Path(__file__).resolve().parents[2] / "pipelines/cohort-loop.sh"
    Path(work, "bin").mkdir(parents=True, exist_ok=True)
    os.chdir(work)
    if not Path("raw/pada.yaml").exists():
        write_study(int(n_subjects), int(epochs), small)
    Path("bin/pada").write_text(METER)
    Path("bin/pada").chmod(0o755)
    Path("meter.txt").write_text("")
    environment = {"SHARDS": "2"} | os.environ | {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}
    with Path("log.txt").open("w") as log:
        subprocess.run(["bash", script, "raw", "out"], env=environment, check=True, stdout=log)
    stages = defaultdict(list)
    for stage, *measured in (line.split(",") for line in Path("meter.txt").read_text().splitlines()):
        stages[stage].append([float(each) for each in measured])
    rows = [
        (stage, f"{np.sum(calls, 0)[0]:.1f}", f"{np.max(calls, 0)[1] / 1024:.0f}") for stage, calls in stages.items()
    ]
    print(Table(("stage", "seconds", "peak MiB per job"), rows).markdown())


if __name__ == "__main__":
    main(*sys.argv[1:])
