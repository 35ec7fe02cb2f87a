import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from padacli.errors import UsageError
from padacli.report.latex import methods_file, table_file
from padacli.report.plain_tables import Cell, PaperTable
from padacli.report.sources import SOURCES
from padacli.settings.resolving import file_layer, refuse_code, typed_layers
from padacli.study.planning import plan_study
from tests.helpers import files_in, rows, write_npz

STUDY = """
preprocess: {sfreq: 100}
study:
  models: [mdm, csp]
  experiments:
    decoders:
    bands:
      variants: {slow: {band: [1, 4]}}
"""


def experiments(study, **flags):
    plan = plan_study([file_layer(study)], typed_layers([], flags, ("train", "preprocess")))
    return {each.name: each.runs for each in plan.experiments}


def test_the_paper_has_its_experiments_in_order_and_they_share_runs():
    found = experiments("paper", models="pada,ts-lr")
    assert list(found) == ["comparison", "noise", "bands", "ablation", "channels", "loso", "cost"]
    assert found["comparison"] == found["noise"] == found["cost"] == ["pada", "ts-lr"]
    assert found["bands"] == ["pada", "pada-alpha", "pada-beta"] and found["loso"] == ["pada-loso", "ts-lr-loso"]
    assert "ablation" not in experiments("paper", models="ts-lr")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("experiments: {a: {variant: {}}}", "did you mean 'variants'"),
        ("experiments: {a: {settings: {protocl: loso}}}", "experiments.a.settings: unknown setting 'protocl'"),
        ("experiments: {a: {models: [egnet]}}", "did you mean 'eegnet'"),
        ("experiments: {../a: }", "names a folder"),
        ("experiments: [a, b]", "no dashes"),
    ],
)
def test_a_mistaken_experiment_is_named(text, message):
    Path("study.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        experiments("study.yaml")


@pytest.mark.parametrize("keys", ["models: [a.py:A]", "settings: {model: a.py:A}", "variants: {b: {model: a.py:A}}"])
def test_an_experiment_that_came_with_the_recordings_names_no_code(keys):
    Path("pada.yaml").write_text(f"experiments:\n  a:\n    {keys}")
    with pytest.raises(UsageError, match="names the code"):
        refuse_code(file_layer("pada.yaml"))


def test_each_experiment_is_its_own_family_and_leaves_with_its_files(pada):
    for subject in range(6):
        X = np.random.default_rng(subject).standard_normal((24, 2, 200))
        X[::2, 0] += 3 * np.sin(2 * np.pi * 20 * np.arange(200) / 100)
        write_npz(f"raw/S{subject}.npz", 24, X=X)
    Path("study.yaml").write_text(STUDY)
    shown = pada("run", "study.yaml", "raw", "out", "--metric", "kappa").out
    assert "The difference is significant" in shown and "1.000 ± 0.000" in shown
    found = [(row["experiment"], row["model"], float(row["p_holm"])) for row in rows("out/stats.csv")]
    assert found == [("decoders", "csp", 1), ("bands", "mdm-slow", 1 / 32)]
    (table,) = Path("out/report-tables").glob("*-bands-scores.tex")
    assert "$^{*}$" in table.read_text("utf-8") and not Path("out/runs/mdm/noise.csv").exists()

    Path("out/report-tables/mine.csv").write_text("mine")
    Path("study.yaml").write_text(STUDY.partition("    bands:")[0])
    pada("run", "study.yaml", "raw", "out", "--subjects", "S1")
    assert [(row["experiment"], row["n"]) for row in rows("out/stats.csv")] == [("decoders", "6")]
    assert not [name for name in files_in("out") if "-bands-" in name] and Path("out/report-tables/mine.csv").exists()


@pytest.mark.slow
def test_an_explanation_goes_with_the_models_that_it_explained(pada, cohort):
    study = ("run", "demo", cohort, "out", "--models", "csp", "--set", "levels=0")
    pada(*study)
    pada("explain", "out/runs/csp")
    pada(*study)
    assert "What carries the accuracy of csp" in Path("out/report.html").read_text("utf-8")
    pada(*study, "--set", "band=8,30")
    assert not [name for name in files_in("out") if "explain" in name or "importance" in name]


@pytest.mark.slow
def test_more_than_eight_channels_without_positions(pada):
    write_npz("raw/S1.npz", 24, (12, 200))
    pada("preprocess", "raw", "data.h5", "--sfreq", "100")
    for model in ("pada", "pada-plus"):
        pada("train", "data.h5", "--model", model, "--epochs", "1")
        assert "No desynchronisation" in pada("explain", f"runs/{model}").out
        pada("report", f"runs/{model}")
        for name in ("patterns", "importance"):
            (figure,) = Path("report-figures").glob(f"*-{name}.svg")
            assert "EEG 012" in figure.read_text("utf-8")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_alone_and_in_a_manuscript_whatever_the_names():
    names = ["[a]", "*", "a_b% $x$ #1 & {c} \\end ~^", "被试 α", "Müller Đỗ", "-5 <|>", "[@x]", *map(str, range(60))]
    cells = [(name, *[Cell("-1.0 ± 2.0", True, "**")] * 15) for name in names]
    Path("table.tex").write_text(table_file(PaperTable("a", "A", " ".join(names), names[:16], cells, []), "a"), "utf-8")
    Path("methods.tex").write_text(methods_file([*names, *(f"[@{key}]" for key in SOURCES)], "all"), "utf-8")
    Path("all.bib").write_text("".join(source.bibtex(key) for key, source in SOURCES.items()), "utf-8")
    Path("paper.tex").write_text(r"\documentclass{article}\begin{document}\input{methods}\input{table}\end{document}")
    for command in ("pdflatex table", "pdflatex paper", "pdflatex methods", "bibtex methods", "pdflatex methods"):
        subprocess.run(command.split(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    assert "too large" not in Path("table.log").read_text("latin-1")
    assert Path("methods.bbl").read_text("utf-8").count("bibitem") == len(SOURCES)
    assert "tab:a" in Path("paper.aux").read_text("utf-8")
