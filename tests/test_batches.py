"""Batches that are killed, run out of disk, share a folder or go to a cluster."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from padacli.errors import PadaError
from padacli.jobs.batch import Batch, limited_threads
from padacli.recordings.simulate import write_cohort
from tests.helpers import COMMAND, files_in, layout, rows

KILLS = int(os.environ.get("PADA_KILLS", 2))
STUDY = "window: [0.5, 2.5]\nsfreq: 100\nepochs: 12\nrepeats: 1\n"
PREPROCESS = ("preprocess", "raw", "data.h5")
TRAIN = ("train", "data.h5", "--pipeline", "raw/pada.yaml")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, pada):
    """Eight subjects of unequal sizes, so that training takes several stacks."""
    folder = tmp_path_factory.mktemp("undisturbed")
    for count in range(8, 0, -2):
        write_cohort(folder / "raw", count, n_runs=1, n_trials=10 + count)
    (folder / "raw/pada.yaml").write_text(STUDY)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for step in (PREPROCESS, TRAIN, ("evaluate",)):
            pada(*step)
    return folder


@pytest.fixture(autouse=True)
def raw(undisturbed, empty_folder_and_no_network):
    Path("raw").symlink_to(undisturbed / "raw")


def start(*arguments, **options):
    return subprocess.Popen(
        [COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    )


def finished_work():
    return {path: path.stat().st_mtime_ns for suffix in ("h5", "safetensors") for path in Path().rglob(f"*.{suffix}")}


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition() and (process is None or process.poll() is None):
        assert time.monotonic() < deadline
        time.sleep(0.005)


def assert_completes_with_the_same_scores(pada, undisturbed):
    models = {path: stamp for path, stamp in finished_work().items() if path.suffix == ".safetensors"}
    for step in (PREPROCESS, TRAIN, ("evaluate",)):
        pada(*step)
    assert models.items() <= finished_work().items()
    assert rows("runs/pada/scores.csv") == rows(undisturbed / "runs/pada/scores.csv")


@pytest.mark.parametrize("moment", range(KILLS))
@pytest.mark.slow
def test_killed_at_a_random_moment(pada, undisturbed, moment):
    rng, how = random.Random(moment), (signal.SIGKILL, signal.SIGINT)[moment // 2 % 2 or moment == 1]
    if moment % 2:
        pada(*PREPROCESS)
    enough = len(finished_work()) + rng.randint(1, 6)
    process = start(
        *(PREPROCESS, TRAIN)[moment % 2], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
    )
    wait_until(lambda: len(finished_work()) >= enough, process)
    time.sleep(rng.uniform(0, 0.05))
    process.send_signal(how)
    assert "Traceback" not in process.communicate()[1]
    assert not Path("data.h5").exists() or len(layout("data.h5")) == 8
    assert_completes_with_the_same_scores(pada, undisturbed)


def test_finished_subjects_are_not_preprocessed_again(pada, monkeypatch):
    from padacli.preprocessing.subject import Subject

    read, seen = Subject.read, []

    def interrupted_at_the_fourth(self, sources):
        seen.append(self.name)
        if len(seen) == 4:
            raise KeyboardInterrupt
        read(self, sources)

    monkeypatch.setattr(Subject, "read", interrupted_at_the_fourth)
    assert "repeat" in pada(*PREPROCESS, "--jobs", "1", status=130).err
    pada(*PREPROCESS, "--jobs", "1")
    assert seen == [f"sub-0{number}" for number in (1, 2, 3, 4, 4, 5, 6, 7, 8)] and not list(Path().glob(".*"))


@pytest.mark.parametrize(
    ("step", "room"), [pytest.param(PREPROCESS, 50_000, marks=pytest.mark.slow), (PREPROCESS, 600_000), (TRAIN, 20_000)]
)
def test_a_full_disk(pada, undisturbed, step, room):
    if step is TRAIN:
        pada(*PREPROCESS)
    process = start(*step, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    errors = process.communicate()[1].splitlines()
    assert process.returncode == 1 and errors and all("cannot be written" in line for line in errors)
    assert Path("data.h5").exists() == (step is TRAIN) and not any(name.endswith(".partial") for name in files_in())
    assert_completes_with_the_same_scores(pada, undisturbed)


@pytest.mark.slow
def test_four_shards_at_once_and_a_missing_one_is_named(pada, undisturbed):
    pada(*PREPROCESS)
    processes = [start(*TRAIN, "--shard", f"{shard}/4") for shard in (1, 2, 3, 4)]
    assert [process.communicate()[1] for process in processes] == [""] * 4
    assert_completes_with_the_same_scores(pada, undisturbed)
    shutil.rmtree("runs/pada/models/sub-03")
    assert "sub-03" in pada("evaluate", status=1).err


def test_a_dataset_shard_that_was_never_trained_is_named(pada):
    for shard in (1, 2):
        pada("preprocess", "raw", f"data-{shard}.h5", "--shard", f"{shard}/2")
    pada("train", "data-1.h5", "--model", "mdm")
    assert "sub-02" in pada("evaluate", status=1).err
    pada("train", "data-1.h5", "data-2.h5", "--model", "mdm")
    pada("evaluate")


@pytest.mark.slow
def test_the_shell_loop(undisturbed):
    script = Path(__file__).parents[1] / "pipelines/cohort-loop.sh"
    environment = os.environ | {
        "SHARDS": "2",
        "MODELS": "pada mdm",
        "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
    }
    subprocess.run(["bash", script, "raw", "my study"], env=environment, check=True, capture_output=True)
    assert rows("my study/runs/pada/scores.csv") == rows(undisturbed / "runs/pada/scores.csv")
    assert rows("my study/stats.csv")[0]["n"] == "8"


FAKE_SBATCH = """#!/bin/bash
echo "$*" >> sbatch.log
while true; do
    case $1 in --array=*) last=${1##*-} ;; --*) ;; *) break ;; esac
    shift
done
for task in $(seq "$last"); do env -i SLURM_ARRAY_TASK_ID="$task" /bin/bash "$@"; done
echo "$(wc -l < sbatch.log);cluster"
"""
FAKE_PADA = """#!/bin/bash
echo "$*" >> pada.log
[[ $1 == preprocess ]] && touch "$3"
[[ $1 == train ]] && mkdir -p "${@: -1}"
exit 1  # as when a subject has failed
"""


@pytest.mark.parametrize(("options", "memory"), [([], ["--mem-per-cpu=4G"]), (["--mem=8G"], ["--mem=8G"])])
def test_the_slurm_script_needs_no_environment_and_outlasts_failed_subjects(options, memory):
    for name, text in (("sbatch", FAKE_SBATCH), ("pada", FAKE_PADA)):
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    script = Path(__file__).parents[1] / "pipelines/cohort-slurm.sh"
    variables = {"SHARDS": "2", "MODELS": "mdm", "PROTOCOL": "cohort", "FROM": "imagery"}
    path = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    subprocess.run(["bash", script, "raw", "out", *options], env=variables | path, check=True, capture_output=True)
    submitted = [line.split() for line in Path("sbatch.log").read_text().splitlines()]
    assert [[word for word in line if word.startswith("--mem")] for line in submitted] == [memory] * 3
    assert "--dependency=afterany:1" in submitted[1] and "--dependency=afterany:2" in submitted[2]
    calls = Path("pada.log").read_text().splitlines()
    commands = [call.split()[0] for call in calls]
    assert commands == ["preprocess"] * 2 + ["train"] * 10 + ["evaluate", "noise-test", "stats"]
    assert "--shard 5/5" in calls[11] and "out/data-1.h5 out/data-2.h5 --model mdm --protocol cohort" in calls[11]
    assert "--from imagery" in calls[10] and "--reference calibrated" in calls[-1]


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker(pada, undisturbed):
    def dask(*arguments):
        options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            *options,
            "--scheduler-file",
            Path("cluster.json").absolute(),
        ]
        return subprocess.Popen(command, cwd=undisturbed.parent, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    cluster = [dask("scheduler", "--port", "0"), *(dask("worker", "--nthreads", "2", "--no-nanny") for _ in range(2))]
    try:
        wait_until(lambda: Path("cluster.json").exists() and Path("cluster.json").read_text().strip().endswith("}"))
        remote = ("--scheduler", json.loads(Path("cluster.json").read_text())["address"])
        wait_until(lambda: Batch(scheduler=remote[1]).jobs == 2)
        pada(*PREPROCESS, *remote)
        process = start(*TRAIN, *remote)
        wait_until(lambda: len(finished_work()) > 1, process)
        cluster[1].kill()
        complaints = process.communicate()[1]  # Dask remarks on a result that died with the worker
        assert process.returncode == 0 and "Traceback" not in complaints, complaints
        assert len(finished_work()) == 9
    finally:
        for each in cluster:
            each.kill()
            each.wait()
    assert_completes_with_the_same_scores(pada, undisturbed)


def test_jobs_times_threads_never_exceeds_the_granted_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    batch = Batch(jobs=8, threads=4)
    assert (batch.jobs, batch.threads, Batch().jobs) == (1, 1, 1)


def test_a_limit_on_threads_ends_with_its_block(monkeypatch):
    import torch

    monkeypatch.delenv("OMP_NUM_THREADS")
    torch.set_num_threads(2)
    with limited_threads(1):
        assert (torch.get_num_threads(), os.environ["OMP_NUM_THREADS"]) == (1, "1")
    assert torch.get_num_threads() == 2 and "OMP_NUM_THREADS" not in os.environ


def test_a_lone_dask_worker_does_the_jobs_and_one_that_kills_it_is_an_error():
    import dask
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60, "local_directory": "."}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
    ):
        batch = Batch(scheduler=cluster.scheduler_address)
        ((_, process),) = batch.map(lambda _: os.getpid(), [0], "", str)
        assert isinstance(process, int) and process != os.getpid()
        with pytest.raises(PadaError, match="a worker was killed"):
            list(batch.map(os._exit, [1], "", str))
