"""Random sequences of calls on one study. After each, nothing outside the call has gone, and every result
either equals a fresh run's or is refused.
"""

import contextlib
import io
import random
import shutil
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import h5py
import pytest

from padacli import cli
from padacli.preprocessing import cohort
from padacli.storage.dataset import Dataset
from padacli.storage.run import Run
from padacli.training import fits
from tests.helpers import rows, write_npz

SUBJECTS = ["S1", "S2", "S3", "S4"]
DATA = "out/data.h5"
RUNS = {"subject": "out/runs/mdm", "loso": "out/runs/mdm-loso"}
BROKEN = -1  # the version of a recording that has a single class


def quietly(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        status = cli.call([str(each) for each in arguments])
    assert "PADA_DEBUG" not in errors.getvalue(), errors.getvalue()
    return status


def record(folder, subject, version):
    labels = {"y": [0] * 12} if version == BROKEN else {}
    write_npz(f"{folder}/{subject}.npz", seed=100 * int(subject[1]) + version, shape=(3, 100), **labels)


def groups():
    """Each subject's trials in the dataset file."""
    if not Path(DATA).exists():
        return {}
    with h5py.File(DATA) as file:
        return {name: file[name]["0-1/0/train/X"][()].tobytes() for name in file}


def models():
    return {path: path.read_bytes() for path in Path("out").glob("runs/*/models/*/*/*")}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    @cache
    def dataset(versions, band):
        folder = tmp_path_factory.mktemp("fresh")
        for subject, version in versions:
            record(folder / "raw", subject, version)
        assert not quietly("preprocess", folder / "raw", folder / "data.h5", "--band", band)
        return folder / "data.h5"

    @cache
    def predictions(versions, band, protocol, whiten):
        data = dataset(versions, band)
        run = data.parent / f"{protocol}-{whiten}"
        options = ("--model", "mdm", "--protocol", protocol, "--set", f"whiten={whiten}", "--seeds", "0,1")
        assert not quietly("train", data, *options, "--out", run)
        assert not quietly("evaluate", run)
        return rows(run / "predictions.csv")

    return predictions


@dataclass
class Lab:
    rng: random.Random
    versions: dict = field(default_factory=lambda: dict.fromkeys(SUBJECTS, 0))  # of the recordings in raw/
    made_from: dict = field(default_factory=dict)  # a subject's stored trials → their recording's version and band
    band: str = "4,30"
    whiten: bool = False
    checked: int = 0

    def change_something(self):
        subject = self.rng.choice(SUBJECTS)
        match self.rng.choice(["band", "whiten", "record", "record", "break", "remove"]):
            case "band":
                self.band = {"4,30": "8,30", "8,30": "4,30"}[self.band]
            case "whiten":
                self.whiten = not self.whiten
            case "remove" if len(self.versions) == len(SUBJECTS):
                Path(f"raw/{subject}.npz").unlink()
                del self.versions[subject]
            case kind:
                is_broken = kind == "break" and BROKEN not in self.versions.values()
                self.versions[subject] = BROKEN if is_broken else self.rng.choice([0, 1])
                record("raw", subject, self.versions[subject])

    def call(self, command, monkeypatch):
        """Makes the call, and checks what it left alone."""
        protocol = self.rng.choice(list(RUNS))
        known = sorted(self.versions)
        if command == "train":
            known = sorted({key.subject for key in Dataset(Path(DATA)).fold_keys()})
        scope, inside = self._scope(known, shards=command != "run")
        overwrite = self.rng.random() < 0.6
        training = ("--set", f"protocol={protocol}", "--set", f"whiten={self.whiten}")
        training += ("--seeds", self.rng.choice(["0", "0", "1", "0,1"]))
        preprocessing = ("--set", f"band={self.band}", "--events", "0,1")
        arguments = {
            "preprocess": ("raw", DATA, *preprocessing),
            "train": (DATA, "--model", "mdm", "--out", RUNS[protocol], *training),
            "run": ("study.yaml", "raw", "out", *preprocessing, *training),
        }[command]
        trials_before, models_before = groups(), models()
        failed_before = Dataset(Path(DATA)).about.failed_subjects  # they count as missing
        with monkeypatch.context() as patch:
            if self.rng.random() < 0.25:
                self._interrupt(patch)
            status = quietly(command, *arguments, *scope, *["--overwrite"] * overwrite, "--jobs", "1")
        trials_after, models_after = groups(), models()

        for subject, trials in trials_after.items():
            self.made_from.setdefault(trials, (self.versions.get(subject), self.band))
        may_replace = overwrite or command == "run"
        for subject, trials in trials_before.items():
            is_own = (
                command != "train" and (may_replace or subject in failed_before) and (subject in inside or not scope)
            )
            assert is_own or trials_after[subject] == trials
            assert subject in trials_after or subject not in self.versions
        for path, content in models_before.items():
            subject = path.parts[4]
            is_own = command != "preprocess" and may_replace and path.is_relative_to(RUNS[protocol])
            assert (is_own and (subject in inside or not scope)) or models_after[path] == content
            assert subject not in trials_after or any(each.parent == path.parent for each in models_after)
        if status == 0 and command != "train":
            assert all(self.made_from[trials_after[name]] == (self.versions[name], self.band) for name in inside)
        if status == 0 and command != "preprocess":
            own = [each for each in Run(Path(RUNS[protocol])).records().values() if each.subject in inside]
            assert {(each.subject, each.settings["train"]["whiten"]) for each in own} == {
                (name, self.whiten) for name in inside
            }

    def check_results(self, fresh):
        """Whatever `stats` accepts, before or after another `evaluate`, is what a fresh study would give."""
        for protocol, run in RUNS.items():
            if not Run(Path(run)).has_models():
                continue
            if self.rng.random() < 0.6:
                quietly("evaluate", run, "--jobs", "1")
            if not self._is_accepted(run):
                continue
            in_use = {key.subject for key in Dataset(Path(DATA)).fold_keys()}
            origins = {name: self.made_from[trials] for name, trials in groups().items() if name in in_use}
            (band,) = {band for _, band in origins.values()}
            versions = tuple((name, version) for name, (version, _) in origins.items())
            found = rows(f"{run}/predictions.csv")
            scored = {row["subject"] for row in found}
            records = Run(Path(run)).records().values()
            (whiten,) = {each.settings["train"]["whiten"] for each in records if each.subject in scored}
            expected = fresh(versions, band, protocol, whiten)
            assert found and all(row in expected for row in found)
            self.checked += 1

    def _scope(self, known, shards):
        match self.rng.choice(["all", "all", "some", "shard" if shards else "some"]):
            case "some":
                chosen = self.rng.sample(known, self.rng.randint(1, max(1, len(known) - 1)))
                return ("--subjects", ",".join(chosen)), chosen
            case "shard":
                index = self.rng.choice([1, 2])
                return ("--shard", f"{index}/2"), known[index - 1 :: 2]
        return (), known

    def _interrupt(self, patch):
        left = [self.rng.randint(0, 3)]

        def write(real, *arguments):
            left[0] -= 1
            if left[0] < 0:
                raise KeyboardInterrupt
            real(*arguments)

        for module, name in ((cohort, "write_part"), (fits, "write_model_file")):
            patch.setattr(module, name, partial(write, getattr(module, name)))

    @staticmethod
    def _is_accepted(run):
        shutil.rmtree(f"{run}-twin", ignore_errors=True)
        shutil.copytree(run, f"{run}-twin")
        status = quietly("stats", run, f"{run}-twin")
        shutil.rmtree(f"{run}-twin")
        return status == 0


LONG = [pytest.param(seed, 30, marks=pytest.mark.slow) for seed in range(1, 13)]


@pytest.mark.parametrize(("seed", "calls"), [(0, 14), *LONG])
def test_random_calls_lose_nothing_and_mix_nothing(seed, calls, fresh, monkeypatch):
    monkeypatch.setattr("padacli.study.conclusion.write_report", lambda *arguments, **options: [])
    monkeypatch.setattr("padacli.study.running.write_quality_page", lambda *arguments, **options: None)
    lab = Lab(random.Random(seed))
    for subject in SUBJECTS:
        record("raw", subject, 0)
    Path("study.yaml").write_text("models: mdm\nlevels: 0\nrepeats: 1\n")
    assert not quietly("preprocess", "raw", DATA, "--band", lab.band, "--events", "0,1")
    lab.made_from = dict.fromkeys(groups().values(), (0, lab.band))
    for _ in range(calls):
        if lab.rng.random() < 0.4:
            lab.change_something()
        lab.call(lab.rng.choice(["preprocess", "train", "train", "run"]), monkeypatch)
        lab.check_results(fresh)
    assert lab.checked >= 3
