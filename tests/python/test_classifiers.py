import pickle
from pathlib import Path

import mne
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils import check_array, estimator_checks

import padacli
from padacli import MattClassifier, PadaClassifier, PadaPlusClassifier
from padacli.sampling import derive_seed
from tests.helpers import fold
from tests.training.test_loop import planted

CLASSIFIERS = [PadaClassifier, PadaPlusClassifier, MattClassifier]
FLOAT32 = dict.fromkeys(
    ["check_methods_subset_invariance", "check_methods_sample_order_invariance"],
    "asks for 1e-7, which float32 does not promise; a test below asks for 1e-5",
)


class OnTables:
    """scikit-learn's checks bring tables. Each column becomes a channel of that loudness."""

    def fit(self, X, y):
        return super().fit(self.as_trials(X), y)

    def predict_proba(self, X):
        return super().predict_proba(self.as_trials(X))

    @staticmethod
    def as_trials(X):
        table = check_array(X, ensure_all_finite=False)
        return table[..., None] * np.random.default_rng(0).standard_normal((table.shape[1], 24))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.classifier_tags.poor_score = True, True
        return tags


class PadaOnTables(OnTables, PadaClassifier): ...


class PadaPlusOnTables(OnTables, PadaPlusClassifier): ...


class MattOnTables(OnTables, MattClassifier): ...


@pytest.mark.parametrize(
    "kind", [PadaPlusOnTables, *(pytest.param(each, marks=pytest.mark.slow) for each in (PadaOnTables, MattOnTables))]
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(kind):
    results = estimator_checks.check_estimator(kind(sfreq=100, epochs=2), expected_failed_checks=FLOAT32, on_fail=None)
    passed = {each["check_name"] for each in results if each["status"] == "passed"}
    assert len(passed) > 35
    assert passed >= {"check_classifiers_train", "check_estimators_pickle", "check_fit_idempotent"}
    assert {each["check_name"]: repr(each["exception"]) for each in results if each["status"] == "failed"} == {}


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_on_trials_a_clone_learns_pickles_and_leaves_its_input_alone(kind):
    trials, labels = planted(48, 4, 100, 2)
    given = trials.copy()
    classifier = clone(kind(sfreq=100, band=np.array([1, 45]), epochs=25, settings={"learning_rate": 5e-3}))
    with pytest.raises(NotFittedError):
        classifier.predict(trials)
    classifier.fit(trials[:24], labels[:24])
    assert classifier.score(trials[24:], labels[24:]) > 0.8
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(classifier)).predict_proba(trials), classifier.predict_proba(trials)
    )
    np.testing.assert_array_equal(trials, given)
    for unit in (1e-6, 1e3):
        np.testing.assert_allclose(classifier.predict_proba(unit * trials), classifier.predict_proba(trials), atol=1e-3)


@pytest.mark.parametrize(("kind", "model"), [*zip(CLASSIFIERS, ["pada", "pada-plus", "matt"], strict=True)])
def test_a_classifier_learns_what_the_command_does_in_any_unit(pada, dataset, kind, model):
    pada("train", dataset, "--model", model, "--epochs", "5", "--subjects", "1", "--out", "run", "--set", "windows=4")
    data, trained = fold(dataset), padacli.load_run("run").model("1")
    seed, labels = derive_seed(*trained.record.fold_key, 0), np.array(data.classes)[data.train.y]
    epochs = mne.EpochsArray(1e-5 * data.train.X, mne.create_info(data.channels, 125, "eeg"), verbose="error")
    classifier = kind(band=(4, 38), epochs=5, settings={"windows": 4}, random_state=seed).fit(epochs, labels)
    expected = trained.probabilities(data.test.X)
    np.testing.assert_allclose(classifier.predict_proba(1e-5 * data.test.X), expected, atol=2e-3)
    some = classifier.predict_proba(1e-5 * data.test.X[::-3])
    np.testing.assert_allclose(some, classifier.predict_proba(1e-5 * data.test.X)[::-3], atol=1e-5)
    assert set(classifier.predict(1e-5 * data.test.X)) <= set(data.classes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"windws": 3}}, "did you mean 'windows'"),
        ({"settings": {"protocol": "cohort"}}, "takes no protocol"),
        ({"ch_names": ["C3"]}, r"\(trials, 1, samples\)"),
        ({"sfreq": 0}, "sfreq"),
        ({"band": (8, 30)}, "give the array's rate"),
        ({"settings": {"matt.ridge": 1}}, "has no effect on pada"),
    ],
)
def test_wrong_parameters(options, message):
    with pytest.raises(ValueError, match=message):
        PadaClassifier(**options).fit(np.ones((4, 2, 100)), [0, 1, 0, 1])


def test_pada_plus_does_not_guess_the_rate_of_an_array():
    with pytest.raises(ValueError, match="give the array's rate"):
        PadaPlusClassifier().fit(*planted(4, 2, 100, 2))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_inside_a_moabb_evaluation(real, monkeypatch):
    for name, value in (("MNE_DATA", "cache"), ("_MNE_FAKE_HOME_DIR", "."), ("MOABB_RESULTS", ".")):
        monkeypatch.setenv(name, str(Path(value).absolute()))
    monkeypatch.setenv("MOABB_DOWNLOAD_PROVIDER", "upstream")
    from moabb.datasets import PhysionetMI
    from moabb.evaluations import WithinSessionEvaluation
    from moabb.paradigms import MotorImagery
    from sklearn.pipeline import make_pipeline

    (folder := Path("cache/MNE-eegbci-data/files/eegmmidb/1.0.0/S001")).mkdir(parents=True)
    for path in (real / "physionet64/S001").iterdir():
        (folder / path.name).symlink_to(path)
    source = PhysionetMI()
    source.subject_list = [1]
    pipelines = {
        kind.__name__: make_pipeline(kind(sfreq=160, epochs=None if kind is PadaPlusClassifier else 3))
        for kind in CLASSIFIERS
    }
    paradigm = MotorImagery(events=["hands", "feet"], n_classes=2)
    scores = WithinSessionEvaluation(paradigm=paradigm, datasets=[source], hdf5_path=".").process(pipelines)
    assert set(scores["pipeline"]) == set(pipelines)
    assert scores.set_index("pipeline")["score"]["PadaPlusClassifier"] > 0.8


def test_of_epochs_only_scalp_channels_count_and_by_name():
    signals, labels = np.random.default_rng(0).standard_normal((40, 4, 100)), np.arange(40) % 2
    signals[:, 3] *= labels[:, None]
    info = mne.create_info(["C3", "Cz", "C4", "STI 014"], 100, ["eeg"] * 3 + ["stim"])
    epochs = mne.EpochsArray(signals, info, verbose="error")
    assert cross_val_score(PadaPlusClassifier(), epochs, labels, cv=2).mean() < 0.75
    fitted = PadaPlusClassifier(epochs=2).fit(epochs, labels)
    reordered = epochs.copy().reorder_channels(["C4", "Cz", "C3"])
    np.testing.assert_array_equal(fitted.predict_proba(reordered), fitted.predict_proba(signals[:, :3]))
    reordered.info["bads"] = ["Cz"]
    np.testing.assert_array_equal(
        fitted.predict_proba(reordered), fitted.predict_proba(signals[:, :3] * [[1], [0], [1]])
    )
    with pytest.raises(ValueError, match="by name"):
        fitted.predict(epochs.copy().drop_channels("Cz"))
