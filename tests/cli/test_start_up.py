import subprocess
import sys

NETWORKS = {"torch", "numba", "pyriemann", "matplotlib"}


def imported_by(*arguments):
    code = f"import sys, padacli.cli as c; assert not c.call({list(map(str, arguments))}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    return set(done.stdout.splitlines()[-1].split())


def test_a_classical_model_loads_only_what_it_uses(cohort, dataset):
    assert not imported_by("train", dataset, "--model", "ts-lr", "--subjects", "1") & {*NETWORKS, "mne", "scipy.signal"}
    assert not imported_by("evaluate") & {*NETWORKS, "mne", "scipy.signal", "sklearn"}
    recording = next(cohort.glob("sub-01/*.edf"))
    assert not imported_by("predict", "runs/ts-lr", recording) & {*NETWORKS, "sklearn"}
