import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padacli.signals.trials import Trials
from padacli.training import search
from padacli.training.candidates import candidates
from padacli.training.inner_folds import folds_within_subject
from tests.helpers import rows, write_npz

BANDS = ("--search", "band=4-8,8-13,13-20,20-30,30-38")


def chosen(run, column):
    return [row[column] for row in rows(f"{run}/search.csv") if row["chosen"] == "1"]


def test_it_finds_a_planted_band_and_window_and_drops_the_hopeless(pada):
    X = np.random.default_rng(0).standard_normal((120, 3, 200))
    X[1::2, 0, 100:] += 0.9 * np.sin(2 * np.pi * 20 * np.arange(100) / 100)
    write_npz("raw/sub-01.npz", 120, X=X)
    pada("preprocess", "raw", "d.h5", "--sfreq", "100", "--window", "0,2", "--band", "4,40")
    pada("train", "d.h5", "--model", "mdm", "--search", "band=6-12,[17,23],28:36", "--search", "window=0-1,1-2")
    table = rows("runs/mdm/search.csv")
    assert (chosen("runs/mdm", "input_band"), chosen("runs/mdm", "input_window")) == (["[17.0, 23.0]"], ["[1.0, 2.0]"])
    assert sorted(int(row["n_folds"]) for row in table) == [1, 1, 1, 2, 5, 5]
    pada(
        "train", "d.h5", "--model", "mdm", "--set", "input_band=17,23", "--set", "input_window=1,2", "--out", "by-hand"
    )
    pada("evaluate", "runs/mdm", "by-hand")
    assert rows("runs/mdm/predictions.csv") == rows("by-hand/predictions.csv")
    assert float(rows("runs/mdm/scores.csv")[0]["accuracy"]) > 0.9
    pada("train", "d.h5", "--model", "mdm", "--overwrite")
    assert not Path("runs/mdm/search.csv").exists()


@pytest.mark.parametrize(
    "protocol", ["subject", "loso", *(pytest.param(each, marks=pytest.mark.slow) for each in ("pooled", "cohort"))]
)
def test_the_choice_is_the_same_with_every_test_group_deleted(pada, dataset, protocol):
    shutil.copy(dataset, "blind.h5")
    with h5py.File("blind.h5", "r+") as file:
        names = []
        file.visit(names.append)
        for name in [name for name in names if name.endswith("/test")]:
            del file[name]
    options = ("--model", "mdm", "--protocol", protocol, "--search", "band=4-8,8-13,20-30", "--set", "search_folds=2")
    pada("train", dataset, "--out", "whole", *options)
    pada("train", "blind.h5", "--out", "blind", *options)
    assert rows("whole/search.csv") == rows("blind/search.csv")
    assert chosen("whole", "input_band") == ["[8.0, 13.0]"] * 3


def test_an_interrupted_search_resumes_and_ends_the_same(pada, dataset, monkeypatch):
    calls = []

    def counted(*arguments, fit=search.fit):
        calls.append(1)
        if len(calls) == interrupted_at:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(search, "fit", counted)
    command = ("train", dataset, "--model", "mdm", "--subjects", "1", *BANDS)
    interrupted_at = 0
    pada(*command, "--out", "straight")
    needed = len(calls)
    interrupted_at = needed + 7
    pada(*command, "--out", "resumed", status=130)
    pada(*command, "--out", "resumed")
    assert len(calls) == 2 * needed + 1
    assert rows("resumed/search.csv") == rows("straight/search.csv")
    assert not Path("resumed/.search").exists()


def test_stacks_change_no_score(pada, dataset, monkeypatch):
    sizes = []

    def watched(sets, *others, fit=search.fit):
        sizes.append(len(sets))
        return fit(sets, *others)

    monkeypatch.setattr(search, "fit", watched)
    options = ("--epochs", "2", "--search", "pada.windows=2,3", "--set", "search_folds=2", "--jobs", "1")
    pada("train", dataset, "--out", "together", *options)
    assert max(sizes) == 6
    pada("train", dataset, "--out", "alone", "--subjects", "2", *options)
    assert rows("alone/search.csv") == [row for row in rows("together/search.csv") if row["subject"] == "sub-02"]


def test_a_candidate_that_cannot_be_fitted_is_marked(pada, dataset):
    said = pada("train", dataset, "--model", "mdm", "--subjects", "1", "--search", "window=0-9,1-3").err
    assert said.count("candidate 1 is dropped: input_window 0,9") == 1
    assert [row["status"] for row in rows("runs/mdm/search.csv")] == ["failed", "finished"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--search learning_rate", "KEY=A,B,C"),
        ("--search lerning_rate=1,2", "did you mean 'learning_rate'"),
        ("--search learning_rate=0.1,fast", "valid number"),
        ("--search sfreq=100,200", "variants"),
        ("--search learning_rate=0.1,0.2 --set learning_rate=0.3", "while it is searched"),
        ("--search learning_rate=0.1,0.2 --model mdm", "no effect"),
        ("--search epochs=1,2 --model mdm", "no effect"),
        ("--search lerning_rate=1,2 --model matt", "unknown setting"),
        ("--search widht=1,2 --model mdm", "unknown setting"),
        ("--search band=8-13 --search input_band=4-8", "twice"),
        ("--search band=8,13", "as a range"),
        ("--set search_budget=3", "searches nothing"),
    ],
)
def test_wrong_calls(pada, dataset, options, said):
    assert said in pada("train", dataset, *options.split(), status=2).err


def test_a_budget_draws_distinct_candidates_from_any_grid():
    drawn = candidates({f"train.{name}": range(10) for name in "abcdefgh"}, 20)
    assert len({tuple(each.values()) for each in drawn}) == 20
    assert candidates({"a": [1, 2], "b": [3]}, 20) == [{"a": 1, "b": 3}, {"a": 2, "b": 3}]


@given(st.integers(0, 999), st.integers(2, 4), st.integers(2, 30), st.sampled_from(["random", "run", "chronological"]))
def test_folds_are_disjoint_hold_every_class_and_respect_time(seed, n_classes, per_class, split):
    y = np.random.default_rng(seed).permutation(np.arange(n_classes * per_class) % n_classes)
    runs = np.arange(len(y)) * 3 // len(y)
    ids = [f"ses-1/run-{run}/{at}" for at, run in enumerate(runs)]
    trials = Trials(np.zeros((len(y), 1, 1)), ["Cz"], 1, (0, 1), y=y, classes=list("abcd"[:n_classes]), ids=ids)
    for train, validation in folds_within_subject(trials, split, 5):
        assert not (train & validation).any() and len(set(y[train])) == len(set(y[validation])) == n_classes
        if split == "run" and all(len(set(y[runs == run])) == n_classes for run in range(3)):
            assert not set(runs[train]) & set(runs[validation])
        for own in (y == label for label in range(n_classes) if split != "run"):
            places = np.flatnonzero(validation[own])
            assert np.ptp(places) == len(places) - 1
            assert split != "chronological" or np.flatnonzero(train[own]).max() < places.min()
