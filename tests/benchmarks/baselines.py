"""An epoch of each network whose first stage we reorder, against braindecode's own, in CPU time on one thread.

python -m tests.benchmarks.baselines
"""

import time
from itertools import product
from statistics import median

from padacli.jobs.batch import limited_threads
from padacli.models.library import import_braindecode, library_network
from padacli.models.network import InputShape
from padacli.report.plain_tables import Table
from tests.benchmarks.speed import epoch_of, shown


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def main():
    rows = []
    for name, channels in product(("EEGNet", "ATCNet"), (22, 3)):
        shape = InputShape(channels, 900, 4)
        peer = getattr(import_braindecode(), name)(n_chans=channels, n_times=900, n_outputs=4)
        epochs = [epoch_of([network], shape, 96) for network in (library_network(name, shape), peer)]
        rounds = [[cpu_seconds(epoch) for epoch in epochs] for _ in range(6)]
        ours, theirs = map(median, zip(*rounds[1:], strict=True))
        rows.append((name, f"96 × {channels} × 900", shown(ours), shown(theirs), f"{theirs / ours:.1f}×"))
    print(Table(("network", "epoch of", "pada", "braindecode", "faster by"), rows, (0, 1)).markdown())


if __name__ == "__main__":
    with limited_threads(1):
        main()
