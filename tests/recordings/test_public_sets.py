"""MOABB's own loaders, offline, and the BCI Competition's files."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from padacli.recordings.moabb_sources import moabb_sources
from padacli.settings.preprocess import PreprocessSettings
from tests.helpers import as_raw, fold, layout
from tests.writers import write_bnci_mat, write_gdf

NAMES_2A = [f"EEG-{name}" for name in ("Fz", *range(6), "C3", 6, "Cz", 7, "C4", *range(8, 15), "Pz", 15, 16)]
NAMES_2A += ["EOG-left", "EOG-central", "EOG-right"]
LABELS = [1, 2, 3, 4, 4, 3, 2, 1]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MNE_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("_MNE_FAKE_HOME_DIR", str(tmp_path))
    monkeypatch.setenv("MOABB_DOWNLOAD_PROVIDER", "restored after the test")
    monkeypatch.delenv("MOABB_DOWNLOAD_PROVIDER")


def run_2a(seed, n_trials=8, seconds=8):
    """A trial starts every few seconds; its cue comes 2 s in, and a burst 1.2 s after that."""
    signals = np.random.default_rng(seed).normal(0, 10, (25, 250 * seconds * (n_trials + 1)))
    starts = [250 * (1 + seconds * index) for index in range(n_trials)]
    for start in starts:
        signals[7, start + 800 - 2 : start + 800 + 3] += [100, 300, 500, 300, 100]
    return signals, starts


def write_2a_gdf(path, signals, starts, codes):
    events = [(at / 250, 768) for at in starts] + [(starts[1] / 250, 1023), (0, 32766)]
    write_gdf(
        path, signals, NAMES_2A, 250, events + [(at / 250 + 2, code) for at, code in zip(starts, codes, strict=True)]
    )


def test_2a_is_the_same_from_moabb_and_from_the_competitions_files(pada):
    for seed, day in enumerate("TE"):
        signals, starts = run_2a(seed)
        write_bnci_mat(f"cache/MNE-bnci-data/~bci/database/001-2014/A01{day}.mat", [(signals, starts, LABELS)])
        write_2a_gdf(f"gdf/A01{day}.gdf", signals, starts, [768 + label if day == "T" else 783 for label in LABELS])
    options = ("--pipeline", "bci-2a-sessions", "--subjects", "1")
    assert ".mat" in pada("preprocess", "gdf", "gdf.h5", *options, status=1).err
    Path("gdf/true_labels").mkdir()
    savemat("gdf/true_labels/A01E.mat", {"classlabel": np.array(LABELS[1:])[:, None]})
    assert "8 cues" in pada("preprocess", "gdf", "gdf.h5", *options, status=1).err
    savemat("gdf/true_labels/A01E.mat", {"classlabel": np.array(LABELS)[:, None]})
    pada("preprocess", "gdf", "gdf.h5", *options)
    pada("preprocess", "moabb:BNCI2014_001", "moabb.h5", *options)
    ours, theirs = fold("gdf.h5"), fold("moabb.h5")
    for found in (ours, theirs):
        assert found.classes == ["left_hand", "right_hand", "feet", "tongue"] and list(found.test.y + 1) == LABELS
        assert (found.signals[:, found.channels.index("C3")].argmax(1) == 300).all()
        assert "EOG" in found.ica_note and len(found.channels) == 22
    assert (ours.channels, ours.ids) == (theirs.channels, theirs.ids)
    np.testing.assert_allclose(ours.signals * 1e6, theirs.signals * 1e6, atol=0.1)
    assert not Path(".mne/mne-python.json").exists()


def test_the_real_label_file_is_attached_before_trials_are_dropped(pada, real):
    signals, starts = run_2a(0, 288, seconds=4)
    write_2a_gdf("raw/A01E.gdf", signals, starts, [783] * 288)
    Path("raw/A01E.mat").symlink_to(real / "formats/bci2a_labels/A01E.mat")
    pada("preprocess", "raw", "out.h5", "--no-ica", "--window", "0,1", "--set", "drop_marked=1023")
    np.testing.assert_array_equal(fold("out.h5").labels + 1, np.delete(loadmat("raw/A01E.mat")["classlabel"], 1))


def test_physionet_is_the_same_from_moabb_and_from_its_files(pada, real):
    folder = Path("cache/MNE-eegbci-data/files/eegmmidb/1.0.0/S001")
    folder.mkdir(parents=True)
    for path in (real / "physionet64/S001").iterdir():
        (folder / path.name).symlink_to(path)
    pada("preprocess", "moabb:PhysionetMI", "moabb.h5", "--subjects", "1", "--no-ica")
    pada("preprocess", folder, "files.h5", "--no-ica")
    assert layout("moabb.h5") == layout("files.h5") and len(layout("files.h5")["S001"]) == 2
    for task in layout("files.h5")["S001"]:
        ours, theirs = fold("files.h5", task=task), fold("moabb.h5", task=task)
        assert (ours.classes, ours.channels, ours.test.ids) == (theirs.classes, theirs.channels, theirs.test.ids)
        np.testing.assert_array_equal(ours.labels, theirs.labels)
        np.testing.assert_array_equal(ours.test.X, theirs.test.X)


def test_physionet_tasks_stay_apart_under_explicit_events(pada, real):
    pada("preprocess", real / "physionet64/S001", "out.h5", "--events", "a=T1,b=T2", "--no-ica", "--window", "0,1")
    assert len(layout("out.h5")["S001"]) == 2


def test_an_unknown_set(pada):
    assert "did you mean 'BNCI2014_001'" in pada("preprocess", "moabb:BNCI2014_01", "out.h5", status=2).err


@pytest.mark.filterwarnings("ignore")
def test_zhou2016_in_moabbs_layout(pada):
    import mne_bids
    from moabb.datasets.Zhou2016 import ZENODO_RECORD_ID

    root, classes = Path("cache/MNE-BIDS-zhou2016"), ["left_hand", "right_hand", "feet"] * 2
    for session in range(2):
        signals, starts = run_2a(session, 6)
        cues = [(start / 250 + 2, name) for start, name in zip(starts, classes, strict=True)]
        raw = as_raw(signals[[7, 9, 11, 22]], ["C3", "Cz", "C4", "VEOU"], 250, cues)
        path = mne_bids.BIDSPath("1", str(session), "imagery", run="0", root=root, datatype="eeg")
        mne_bids.write_raw_bids(raw, path, format="EDF", allow_preload=True, verbose="error")
    (root / f"{ZENODO_RECORD_ID}.json").write_text('{"files": []}')
    pada("preprocess", "moabb:Zhou2016", "out.h5", "--pipeline", "zhou2016", "--subjects", "1")
    found = fold("out.h5")
    assert [found.classes[label] for label in found.labels] == classes * 2 and found.channels == ["C3", "Cz", "C4"]
    assert found.signals.shape[2] == 1250 and (found.signals[:, 0].argmax(1) == 300).all()


def opened(monkeypatch, name, sessions, **settings):
    """Through MOABB's own get_data, with these runs in place of the downloaded ones."""
    import moabb.datasets

    monkeypatch.setattr(getattr(moabb.datasets, name), "_get_single_subject_data", lambda self, subject: sessions)
    return moabb_sources(f"moabb:{name}")[0].open(PreprocessSettings(**settings))


def run_of(cues, seconds=30):
    return as_raw(np.zeros((1, 100 * seconds)), ["C3"], 100, cues)


def test_bnci2015_004_has_its_true_classes_from_the_cue(monkeypatch):
    ((_, recording),) = opened(monkeypatch, "BNCI2015_004", {"0": {"0": run_of([(1, "math"), (15, "count")])}})
    assert recording.markers == [(400, "word_association"), (1800, "right_hand")]
    assert len(recording.classes) == 5


def test_time_zero_is_the_event_where_that_is_the_cue(monkeypatch):
    ((_, recording),) = opened(monkeypatch, "Yang2025", {"0": {"0": run_of([(1, "left_hand")])}})
    assert recording.markers == [(100, "left_hand")]
    ((_, recording),) = opened(monkeypatch, "Kojima2024A", {"0": {"0": run_of([(1, "Target")])}})
    assert (recording.markers, recording.task_seconds) == ([(100, "Target")], 1.2)


def test_sessions_go_by_their_numbers_and_ofners_are_two_tasks(monkeypatch):
    sessions = {"1imagination": {"10": run_of([(2, "rest")]), "2": run_of([(1, "rest")])}}
    sessions["0execution"] = {"0": run_of([(3, "rest")])}
    found = [
        (each.session, each.run, each.task, run.markers[0].sample)
        for each, run in opened(monkeypatch, "Ofner2017", sessions)
    ]
    assert found == [("1", "1", "executed", 300), ("2", "1", "imagined", 100), ("2", "2", "imagined", 200)]


@pytest.mark.parametrize(
    ("name", "cues", "joins"),
    [
        ("Beetl2021_A", [0, 4, 8], [4, 8, 12]),
        ("Cho2017", [2, 9, 17], [7, 14, 15, 22]),
        ("Stieger2021", [2, 20], [9, 18, 27]),
    ],
)
def test_joined_trials_are_kept_apart(monkeypatch, name, cues, joins):
    raw = run_of([(at, "left_hand") for at in cues])
    raw.annotations.extras = [{"triallength": 4.0} for _ in cues]
    ((_, recording),) = opened(monkeypatch, name, {"0": {"0": raw}})
    assert set(recording.breaks) - {0} == {100 * at for at in joins}


def test_a_set_that_asks_for_consent_is_downloaded_only_with_it(pada, monkeypatch):
    def no_download(*arguments, **options):
        raise OSError("would download")

    monkeypatch.setattr("moabb.datasets.bbci_eeg_fnirs.choose_downloader", no_download)
    options = ("moabb:Shin2017A", "--subjects", "1", "--jobs", "1")
    assert "--set accept_terms=true" in pada("inspect", *options, status=1).err
    assert "would download" in pada("inspect", *options, "--set", "accept_terms=true", status=1).err
