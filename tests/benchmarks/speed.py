"""pada and each peer, timed in one run on one thread.

    python -m tests.benchmarks.speed [GROUP ...]

Prints the table of docs/speed.md. Run it on an otherwise idle machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
import torch
from numba import njit
from spd_learn.models import MAtt
from torch.utils.flop_counter import FlopCounterMode

from padacli.geometry.lanes import WIDTH, splat, total
from padacli.jobs.batch import limited_threads
from padacli.models.network import InputShape
from padacli.models.registry import MODELS, Recipe, build_model
from padacli.report.plain_tables import Table
from padacli.settings import Settings
from padacli.storage import tables
from padacli.training.batches import Labelled
from padacli.training.loop import run_epoch
from padacli.training.optimiser import Optimiser
from padacli.training.stack import Stack
from padacli.training.stack_sizes import stack_size
from tests.helpers import COMMAND, REAL_DATA, write_npz
from tests.reference_pada import ReferencePada

CPU, RECIPE = torch.device("cpu"), Recipe(500, 32, 6e-4, weight_decay=0.05, label_smoothing=0.1)
ONE_THREAD = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
STEP_BY_STEP = "step-by-step PADA"


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def in_turns(*works, rounds, warm_up=True):
    """Median seconds of each. Taking turns shares any drift of the machine between them."""
    for work in works if warm_up else ():
        work()
    return [median(times) for times in zip(*([seconds(work) for work in works] for _ in range(rounds)), strict=True)]


@njit(nogil=True)
def multiply_add(count):
    a, b, c, d, e, f = splat(1.0), splat(2.0), splat(3.0), splat(4.0), splat(5.0), splat(6.0)
    for _ in range(count):
        a, b, c, d, e, f = a * 0.5 + 1.0, b * 0.5 + 1.0, c * 0.5 + 1.0, d * 0.5 + 1.0, e * 0.5 + 1.0, f * 0.5 + 1.0
    return total(a + b + c + d + e + f)


@cache
def peak_flops(cores=1):
    with ThreadPoolExecutor(cores) as pool:
        (taken,) = in_turns(lambda: list(pool.map(multiply_add, [10**8] * cores)), rounds=5)
    return cores * 10**8 * 6 * 2 * WIDTH / taken


def floor(model, shape, n_trials, training=True):
    """Seconds that our own convolutions, products and eigenproblems (9n³ each) would take at the core's peak rate."""
    eigh = {torch.ops.aten._linalg_eigh: lambda size, *_, **__: 9 * np.prod(size) * size[-1]}
    network = MODELS[model].build(shape, Settings()).double().train(training)
    trials = torch.randn(min(n_trials, 32), shape.n_channels, shape.n_samples, dtype=torch.float64)
    moments = Stack([network], [0], CPU).moments(trials[None])[0]
    with FlopCounterMode(display=False, custom_mapping=eigh) as counter:
        scores = network(trials, moments)
        if training:
            scores.sum().backward()
    return counter.get_total_flops() / len(trials) * n_trials / peak_flops()


def epoch_of(networks, shape, n_trials):
    """Ours and the peers go through the same loop and optimiser."""
    stack = Stack(networks, range(len(networks)), CPU)
    trials = torch.randn(len(networks), n_trials, shape.n_channels, shape.n_samples)
    labels = (torch.arange(n_trials) % shape.n_classes).repeat(len(networks), 1)
    data, optimiser = Labelled(trials, labels, stack.moments(trials)), Optimiser(stack, RECIPE.weight_decay)
    return lambda: run_epoch(stack, optimiser, RECIPE, 0, data)


def against_peer(model, n_trials, n_channels, n_samples, rounds):
    shape = InputShape(n_channels, n_samples, 4)
    ours = MODELS[model].build(shape, Settings())
    peer, name = (
        (ReferencePada(ours), STEP_BY_STEP) if model == "pada" else (MAtt(3, n_channels, 4), "spd_learn's MAtt")
    )
    times = in_turns(
        epoch_of([ours], shape, n_trials), epoch_of([peer], shape, n_trials), rounds=rounds, warm_up=rounds > 1
    )
    work = f"{'PADA' if model == 'pada' else 'MAtt'} epoch, {n_trials} × {n_channels} × {n_samples}"
    return work, name, *times, floor(model, shape, n_trials)


def epochs():
    return [against_peer(model, 288, 22, 900, rounds=9) for model in ("pada", "matt")]


def other_sizes():
    sizes = [(96, 3, 900, 3), (96, 128, 900, 3), (96, 22, 250, 3), (96, 22, 2500, 3), (5000, 22, 900, 1)]
    return [against_peer(model, *size) for model in ("pada", "matt") for size in sizes]


def cohort():
    """908 fits are a whole number of stacks in turn, so one stack's time is scaled up.

    As in training, each model on either side does several epochs in a row.
    """
    shape, size = InputShape(60, 750, 2), stack_size("cpu", 12, 60, 750, RECIPE.batch_size)
    networks = [MODELS["pada"].build(shape, Settings()) for _ in range(size)]
    loop = [epoch_of([ReferencePada(each)], shape, 12) for each in networks]
    sides = [epoch_of(networks, shape, 12)], loop
    times = in_turns(*(lambda side=side: [each() for each in side for _ in range(5)] for side in sides), rounds=7)
    work = "908 fits of 12 × 60 × 750, per epoch"
    return [
        (
            work,
            f"a loop over the {STEP_BY_STEP}",
            *(908 / size / 5 * each for each in times),
            908 * floor("pada", shape, 12),
        )
    ]


def latency():
    shape, trial = InputShape(22, 900, 4), torch.randn(1, 22, 900)
    ours = build_model(shape, Settings())
    ours(torch.randn(8, 22, 900))
    networks = ours.eval(), ReferencePada(ours).eval()
    with torch.inference_mode():
        times = in_turns(*(lambda each=each: [each(trial) for _ in range(20)] for each in networks), rounds=31)
    return [
        ("one trial of 22 × 900", STEP_BY_STEP, *(each / 20 for each in times), floor("pada", shape, 1, training=False))
    ]


def process(*command):
    return lambda: subprocess.run([*map(str, command)], env=ONE_THREAD, check=True, capture_output=True)


def preprocessing():
    raw = REAL_DATA / "physionet64"
    ours = process(COMMAND, "preprocess", raw, "out.h5", "--overwrite", "--jobs", 1)
    peer = process(sys.executable, Path(__file__).with_name("mne_script.py"), raw, ".")
    return [("`preprocess` of physionet64", "an MNE script", *in_turns(ours, rounds=3), seconds(peer), None)]


def cores():
    for number in range(60):
        write_npz(f"raw/S{number}.npz", 24, (60, 750), number, sfreq=250)
    process(COMMAND, "preprocess", "raw", "cores.h5")()
    calls = [process(COMMAND, "train", "cores.h5", "--overwrite", "--jobs", jobs) for jobs in (2, 1)]
    return [
        ("`train`, 60 fits of 12 × 60 × 750, two cores", "one core", *in_turns(*calls, rounds=1, warm_up=False), None)
    ]


def start_up():
    rng = np.random.default_rng(0)
    scores = [
        {"subject": n, "model": f"m{m}", "accuracy": rng.integers(6, 13) / 12} for n in range(227) for m in range(10)
    ]
    Path("scores.csv").write_text(tables.as_csv(list(scores[0]), scores))
    calls = {"`pada --help`": ["--help"], "`pada stats`, 227 subjects × 10 models": ["stats", "scores.csv"]}
    return [(work, None, *in_turns(process(COMMAND, *call), rounds=7), None, None) for work, call in calls.items()]


GROUPS = {each.__name__: each for each in (epochs, cohort, latency, preprocessing, cores, start_up, other_sizes)}


def shown(duration):
    return "-" if duration is None else f"{duration:.3g} s" if duration >= 0.1 else f"{1000 * duration:.3g} ms"


def main(*groups):
    with limited_threads(1), tempfile.TemporaryDirectory() as folder, chdir(folder):
        results = [row for name in groups or GROUPS for row in GROUPS[name]()]
    rows = [
        (
            work,
            peer or "-",
            shown(ours),
            shown(theirs),
            f"{theirs / ours:.1f}×" if theirs else "-",
            f"{ours / least:.1f}×" if least else "-",
        )
        for work, peer, ours, theirs, least in results
    ]
    print(
        Table(("work", "against", "pada", "peer", "faster by", "above the floor"), rows, (0, 1))
        .markdown()
        .replace("\\`", "`")
        .replace("\\_", "_")
    )
    print(f"Peak rate of one core: {peak_flops() / 1e9:.0f} GFLOP/s; of two: {peak_flops(2) / 1e9:.0f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
