from pathlib import Path

import pytest

from tests.helpers import rows

OURS, THEIRS = (9, 8, 7, 11, 10, 9, 12, 8, 7), (8, 7, 8, 9, 9, 7, 9, 7, 6)


def wide(cell, separator=","):
    lines = [
        ("subject", "A", "B"),
        *((f"S{n}", cell(a), cell(b)) for n, (a, b) in enumerate(zip(OURS, THEIRS, strict=True), 1)),
    ]
    return "".join(separator.join(line) + "\n" for line in lines)


def long(header, line):
    return (
        header
        + "\n"
        + "".join(
            line(n, name, k) + "\n" for name, counts in (("A", OURS), ("B", THEIRS)) for n, k in enumerate(counts, 1)
        )
    )


def full(count):
    return str(count / 12)


TABLES = {
    "fractions": wide(full),
    "rounded": wide(lambda k: f"{k / 12:.3f}"),
    "percent": wide(lambda k: f"{100 * k / 12:.2f}"),
    "percent signs": wide(lambda k: f"{100 * k / 12:.1f} %", "\t"),
    "german": "\ufeffErgebnisse;;\n;;\n"
    + wide(lambda k: f"{100 * k / 12:.2f}".replace(".", ","), ";").replace("\n", "\r\n"),
    "quoted commas": wide(lambda k: f'"{k / 12:.4f}"'.replace(".", ",")),
    "summary rows": wide(lambda k: f"{100 * k / 12:.2f} ± 3.1") + "Mean,75.0,64.8\nSD,14.4,8.9\n",
    "long": long("Subject,Method,Accuracy (%)", lambda n, name, k: f"{n},{name},{100 * k / 12:.2f}"),
    "remarks": wide(full).replace("\n", ",checked\n"),
    "letter case": long(
        "subject,model,acc", lambda n, name, k: f"{'sS'[k % 2]}{n},{name.lower() if n == 3 else name},{full(k)}"
    ),
    "sessions": long("subject,model,session,acc", lambda n, name, k: f"{n},{name},1,{full(k)}\n{n},{name},2,{full(k)}"),
    "moabb": long(
        ",score,time,samples,n_classes,subject,session,channels,n_sessions,dataset,pipeline",
        lambda n, name, k: f"0,{k / 12:.8g},0.1,24.0,2,{n},0train,22,1,BNCI,{name}",
    ),
    "as in a paper": "Method,"
    + ",".join(f"A0{n}" for n in range(1, 10))
    + ",Avg.\n"
    + "".join(
        f"{name}," + ",".join(f"{100 * k / 12:.2f}" for k in counts) + ",70\n"
        for name, counts in (("A", OURS), ("B", THEIRS))
    ),
}


@pytest.mark.parametrize("layout", TABLES)
def test_every_layout_gives_the_exact_answer(pada, layout):
    Path("in.csv").write_text(TABLES[layout], "utf-8", newline="")
    pada("stats", "in.csv")
    (row,) = rows("stats.csv")
    assert (row["reference"], row["model"], row["n"], row["wins"]) == ("A", "B", "9", "8")
    assert (float(row["p"]), float(row["mean_diff"])) == pytest.approx((14 / 512, 11 / 108))


def test_scores_that_are_not_counts_are_taken_as_written(pada):
    Path("in.csv").write_text("subject,A,B\n1,81.44,80.01\n2,69.02,70.46\n3,92.79,39.54\n")
    pada("stats", "in.csv")
    assert float(rows("stats.csv")[0]["mean_diff"]) == pytest.approx((1.43 - 1.44 + 53.25) / 300)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("subject,A,B\n1,0.8,0.7\n2,75,0.6", "line 2: A has 0.8 among percentages"),
        ("subject,A,B\n1,80,70\n2,175,60", "outside the range"),
        ("subject,A,B\n1,80,70\n2,,60", "A (in.csv) has no score for 2"),
        ("subject,A,B\n1,80,70\n2,good,60", "line 3: 'good' under A"),
        ("subject,A,B\n1,80,70\n1,75,60", "a second score for 1"),
        ("subject,A,B\n1,0,8,0,7", "5 cells under 3 columns"),
        ("subject,model,kappa\n1,A,0.5", "no accuracy or score column"),
        ("who,A,B\n1,80,70", "no header row"),
        ("subject,A,B\n", "no scores"),
    ],
)
def test_doubtful_tables_are_refused_with_the_cause(pada, content, cause):
    Path("in.csv").write_text(content)
    assert cause in pada("stats", "in.csv", status=1).err


def test_mixed_with_our_runs(pada, dataset):
    pada("train", dataset, "--model", "ts-lr")
    pada("evaluate")
    scores = rows("runs/ts-lr/scores.csv")
    Path("paper.csv").write_text(
        "subject;Rival\n" + "".join(f"{3 - n};{100 * float(scores[2 - n]['accuracy']) - 5 * n:.1f}\n" for n in range(3))
    )
    pada("stats", "runs/ts-lr", "paper.csv")
    (row,) = rows("stats.csv")
    assert (row["task"], row["wins"], row["ties"], float(row["mean_diff"])) == (
        scores[0]["task"],
        "2",
        "1",
        pytest.approx(0.05),
    )

    Path("moabb.csv").write_text(
        "score,subject,session,n_classes,dataset,pipeline\n" + "".join(f"0.5,{n},0,2,X,CSP\n" for n in (1, 2, 3))
    )
    assert "--metric auc" in pada("stats", "runs", "moabb.csv", status=1).err
    pada("stats", "runs", "moabb.csv", "--metric", "auc")
    assert float(rows("stats.csv")[0]["mean_diff"]) == pytest.approx(sum(float(row["auc"]) for row in scores) / 3 - 0.5)


def test_all_pairs_bonferroni_and_formats_that_keep_text_as_text(pada):
    Path("in.csv").write_text(
        "subject,<b>x</b>,=1+1,a_b%\n" + "".join(f"{n},0.9{n},0.{n + 1}1,0.{8 - n}\n" for n in range(7))
    )
    shown = pada("stats", "in.csv", "--all-pairs", "--correction", "bonferroni", "--format", "csv").out
    found = rows("stats.csv")
    assert shown == Path("stats.csv").read_text()
    assert [(row["reference"], row["model"]) for row in found] == [
        ("<b>x</b>", "'=1+1"),
        ("<b>x</b>", "a_b%"),
        ("'=1+1", "a_b%"),
    ]
    assert [float(row["p_bonferroni"]) for row in found] == [3 / 64, 3 / 64, 1]
    for out, texts in (
        ("t.tex", (r"\textless{}b\textgreater{}x", r"a\_b\%", r"95 \%")),
        ("t.md", (r"\<b\>x\</b\>", r"a\_b%")),
    ):
        pada("stats", "in.csv", "--out", out)
        assert all(text in Path(out).read_text() for text in texts)
    assert "one of the inputs" in pada("stats", "in.csv", "--out", "in.csv", "--overwrite", status=2).err
