import re
from pathlib import Path

import pytest

from padacli.settings.resolving import file_layer, shipped_pipelines
from padacli.study.planning import plan_study
from tests.helpers import files_in, fold, rows

STUDY = """
preprocess: {sfreq: 100, window: [1, 3]}
train: {epochs: 2}
noise: {repeats: 1}
study:
  models: {pada: , matt: {epochs: 1}, ts-lr: }
  variants:
    alpha: {band: [8, 13]}
    one-stream: {stream2: false}
"""


def test_only_what_depends_on_a_change_is_redone(pada, cohort):
    def redone(*options):
        before = {path: Path(path).stat().st_mtime_ns for path in files_in("out")}
        pada("run", "study.yaml", cohort, "out", "--subjects", "1,2", *options)
        changed = [path for path in files_in("out") if before.get(path) != Path(path).stat().st_mtime_ns]
        return {
            re.sub(r"out/(runs/)?|/models/.*", "", path)
            for path in changed
            if path.endswith((".h5", ".safetensors", "report.html"))
        }

    Path("study.yaml").write_text(STUDY)
    padas = {"pada", "pada-alpha", "pada-one-stream"}
    assert redone() == {"data.h5", "data-alpha.h5", "matt", "ts-lr", "report.html", *padas}
    assert [row["model"] for row in rows("out/stats.csv")] == ["matt", "ts-lr", "pada-alpha", "pada-one-stream"]
    assert redone() == set()
    Path("study.yaml").write_text(STUDY.replace("epochs: 2", "epochs: 3").replace("8, 13", "8, 12"))
    assert redone() == {"report.html", "data-alpha.h5", *padas}
    assert redone("--set", "matt.windows=2") == {"matt", "report.html"}


@pytest.mark.parametrize("name", shipped_pipelines())
def test_every_shipped_pipeline_plans_runs_that_differ(name):
    planned = plan_study([file_layer(name)], []).runs
    assert (
        len({each.name for each in planned})
        == len({each.settings.model_dump_json() for each in planned})
        == len(planned)
    )


def test_learning_curve_and_fewer_channels(pada, cohort):
    quick = ("--models", "ts-lr", "--set", "vary=ts-lr", "--set", "repeats=1", "--subjects", "1")
    pada("run", "learning-curve", cohort, "curve", *quick)
    assert set(fold("curve/data-4-trials.h5").train.ids) < set(fold("curve/data.h5").train.ids)
    assert "Learning curve" in Path("curve/report.html").read_text("utf-8")
    pada("run", "fewer-channels", cohort, "few", *quick)
    assert fold("few/data-2-channels.h5").channels == ["C3", "C4"]


def test_a_mistake_stops_the_study_before_any_work(pada, cohort):
    Path("study.yaml").write_text(STUDY.replace("stream2", "steam2"))
    assert "variants.one-stream: unknown setting 'steam2'" in pada("run", "study.yaml", cohort, "out", status=2).err
    assert "did you mean 'eegnet'" in pada("run", "ablation", cohort, "out", "--models", "pada,egnet", status=2).err
    assert files_in() == ["study.yaml"]
