"""A setting that would do nothing is refused, or in a study skipped by name."""

from pathlib import Path

import pytest

from padacli.errors import UsageError
from padacli.settings.resolving import file_layer, typed_layers
from padacli.study.planning import plan_study
from tests.helpers import files_in, write_npz


def planned(text, *assignments, **flags):
    Path("study.yaml").write_text(text)
    layers = [file_layer("study.yaml" if ":" in text else text)]
    return [each.name for each in plan_study(layers, typed_layers(assignments, flags, ("train", "preprocess"))).runs]


@pytest.mark.parametrize(
    "options",
    [
        "--model ts-lr --set training_noise=0.5",
        "--model ts-lr --set learning_rate=0.1",
        "--model pada-plus --set stream2=false",
        "--model matt --set restart_period=5",
        "--set sepm=false --set dropout=0.5",
        "--set input_filter=false --set decimate=true",
        "--set groups=3",
        "--protocol pooled --set calibration=1",
        "--set mirror=always",
    ],
)
def test_train(pada, options):
    write_npz("S1.npz")
    pada("preprocess", "S1.npz", "data.h5")
    assert "has no effect" in pada("train", "data.h5", *options.split(), status=2).err
    assert files_in() == ["S1.npz", "data.h5"]


@pytest.mark.parametrize(
    "options",
    ["--split session --folds 3", "--train-trials 4 --set test_share=0.2", "--no-ica --set ica_threshold=0.9"],
)
def test_preprocess(pada, options):
    assert "has no effect" in pada("preprocess", "raw", "data.h5", *options.split(), status=2).err


def test_what_serves_another_call_is_accepted(pada):
    write_npz("S1.npz")
    Path("study.yaml").write_text("split: kfold\nfolds: 2\ntraining_noise: 0.5\npada: {stream2: false}")
    pada("preprocess", "S1.npz", "data.h5", "--pipeline", "study.yaml", "--split", "random")
    pada("train", "data.h5", "--pipeline", "study.yaml", "--model", "mdm", "--epochs", "3", "--set", "recombine=0")
    Path("study.yaml").write_text("split: session\nfolds: 2")
    assert "folds has no effect" in pada("preprocess", "S1.npz", "new.h5", "--pipeline", "study.yaml", status=2).err


def test_a_study_skips_the_variants_that_change_nothing(monkeypatch):
    warnings = []
    monkeypatch.setattr("padacli.study.planning.logger.warning", warnings.append)
    assert planned("ablation", models="pada-plus") == ["pada-plus"]
    assert len(warnings) == 4 and "1-base is left out for pada-plus" in warnings[0]
    assert planned("learning-curve", models="ts-lr") == ["ts-lr", "ts-lr-4-trials", "ts-lr-8-trials", "ts-lr-20-trials"]


def test_a_study_refuses_a_setting_that_none_of_its_runs_uses():
    assert planned("models: [ts-lr, pada]", "training_noise=0.5") == ["ts-lr", "pada"]
    for text, assignments in (("models: [ts-lr]", ["training_noise=0.5"]), ("models: {ts-lr: {batch_size: 4}}", [])):
        with pytest.raises(UsageError, match="has no effect on ts-lr"):
            planned(text, *assignments)


def test_no_variant_lands_in_another_runs_folder():
    variants = "variants: {plus: {epochs: 1}, one: {epochs: 2}, One: {epochs: 3}}"
    assert planned(f"models: pada\n{variants}") == ["pada", "pada+plus", "pada-one", "pada-One+"]
