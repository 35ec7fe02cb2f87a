import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.helpers import as_trials, rows, simulated_edf

TASK = "1-left_hand-right_hand"
TABLES = f"report-tables/{TASK}"
FIGURES = """
    comparison-scores comparison-differences noise-curves noise-violins erd-courses erd-maps
    models-confusion models-training models-features models-patterns models-attention
""".split()


def test_a_whole_report_that_stands_alone_and_keeps_names_as_text(pada):
    names = ["<b>x</b>", "=1+1", "a_b% $x$"]
    for number in range(3):
        simulated_edf(f"raw/{number}.edf", number, 16)
    Path("who.csv").write_text("path,subject\n" + "".join(f"{n}.edf,{name}\n" for n, name in enumerate(names)))
    pada("preprocess", "raw", "data.h5", "--set", "manifest=who.csv", "--band", "4,38", "--sfreq", "100")
    pada("train", "data.h5", "--epochs", "4")
    for run, model in (("_<i>&$a$", "matt"), ("matt", "matt"), ("ts-lr", "ts-lr")):
        pada("train", "data.h5", "--model", model, "--epochs", "2", "--out", f"runs/{run}")
    pada("noise-test", "--repeats", "1")
    pada("report")

    page = Path("report.html").read_text("utf-8")
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert (
        all(each.startswith(("#", "data:image/svg+xml")) for each in sources)
        and "<b>x" not in page
        and "<i>" not in page
    )
    embedded = [base64.b64decode(each.partition(",")[2]) for each in sources if each.startswith("data:")]
    assert sorted(embedded) == sorted(path.read_bytes() for path in Path("report-figures").glob("*.svg"))
    drawn = {}
    for name in FIGURES:
        svg = ElementTree.parse(f"report-figures/{TASK}-{name}.svg").getroot()
        drawn[name] = " ".join(svg.itertext())
        assert svg.get("width") in ("252pt", "518.4pt")  # 89 or 183 mm
        assert Path(f"report-figures/{TASK}-{name}.pdf").read_bytes().startswith(b"%PDF")
    assert all(name in drawn["models-features"] for name in names) and "_<i>&$a$" in drawn["noise-curves"]
    assert "chance" in drawn["comparison-scores"] and page.index("scored highest") < page.index("<table")

    scores = [float(row["accuracy"]) for row in rows("runs/ts-lr/scores.csv")]
    spread = f"{100 * np.mean(scores):.1f} ± {100 * np.std(scores, ddof=1):.1f}"
    assert f"<b>{spread}</b>" in page
    assert rf"\textbf{{{spread}}}".replace("±", r"$\pm$") in Path(f"{TABLES}-comparison-scores.tex").read_text("utf-8")
    (row,) = [row for row in rows(f"{TABLES}-comparison-scores.csv") if row["run"] == "ts-lr"]
    assert (float(row["mean"]), row["best"]) == (pytest.approx(np.mean(scores)), "1")
    assert all(text in page for text in ("band-passed at 4-38 Hz", "AdamW for 4 epochs", "out of reach", "Pan et al."))
    cited = set(re.findall(r"cite\{(\w+)", Path("report-tables/methods.tex").read_text("utf-8")))
    assert "holm1979" in cited
    assert cited == set(re.findall(r"@\w+\{(\w+)", Path("report-tables/references.bib").read_text("utf-8")))
    Path("report.html").write_text("mine")
    assert "--overwrite" in pada("report", status=1).err


def test_spatial_patterns_show_a_planted_source():
    import torch

    from padacli.decoder import Decoder
    from padacli.evaluation.introspection import spatial_patterns
    from padacli.settings import Settings
    from padacli.steps.classifier import Classifier
    from padacli.steps.input_filter import InputFilter

    rng, source, nuisance = np.random.default_rng(0), np.array([1.0, 0]), np.array([1.0, 1])
    trials = source[:, None] * rng.standard_normal((20, 1, 500)) + nuisance[:, None] * rng.standard_normal((20, 1, 500))
    trials = as_trials(trials.astype(np.float32), np.arange(20) % 2)
    classifier = Classifier(Settings()).fit(trials)
    decoder = Decoder([InputFilter().fit(trials), classifier])
    with torch.no_grad():
        classifier.model.front_end.spatial[7] = torch.tensor([1.0, -1])  # cancels the nuisance
        classifier.model.front_end.spatial_gain[7] = 9
    pattern = spatial_patterns(decoder, trials)[0]
    np.testing.assert_allclose(pattern / pattern[0], source, atol=0.05)
