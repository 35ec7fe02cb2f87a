from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from padacli.statistics.outside_tables import read_outside_table
from padacli.statistics.summaries import summary_rows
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


A = np.array([81.3, 69.4, 92.7, 75.1, 66.8, 88.2])
B = np.array([78.1, 68.9, 85.0, 71.2, 60.3, 86.4])
NUMBERED = [f"S{number}" for number in range(1, 7)]
INITIALS = ["AB", "Max", "KL", "All", "MN", "SD"]


def table(subjects, **columns):
    lines = [",".join(["subject", *columns])]
    lines += [",".join([name, *(f"{each[n]:.1f}" for each in columns.values())]) for n, name in enumerate(subjects)]
    return "\n".join(lines) + "\n"


def compared(pada, content, encoding="utf-8"):
    Path("in.csv").write_text(content, encoding)
    warned = pada("stats", "in.csv").err
    return [(row["model"], row["n"], float(row["p"])) for row in rows("stats.csv")], warned


@pytest.mark.parametrize("subjects", [NUMBERED, ["AB", "CD", "KL", "All", "MN", "SD"]])
@pytest.mark.parametrize("on_top", [False, True])
def test_summary_rows_are_known_by_their_values(pada, subjects, on_top):
    summaries = {"平均": np.mean, "Grand average": np.mean, "Ave.": np.mean, "Max": np.max, "": np.mean}
    summaries |= {"Stdev": lambda scores: scores.std(ddof=1), "Streuung": np.std, "Summe": np.sum}
    header, *lines = table(subjects, A=A, B=B).splitlines()
    added = [f"{name},{statistic(A):.1f},{statistic(B):.1f}" for name, statistic in summaries.items()]
    found, warned = compared(pada, "\n".join([header, *(added + lines if on_top else lines + added)]))
    assert found == [("B", "6", 1 / 32)]
    assert all(name in warned for name in summaries)


def test_subjects_and_models_that_sound_like_summaries_stay(pada):
    columns = {"A": A, "All channels": B, "SD-Net": B - 1, "Riemannian mean": B - 2, "A shuffled": B - 30, "Copy": B}
    found, warned = compared(pada, table(INITIALS, **columns))
    assert found == [(name, "6", 1 / 32) for name in list(columns)[1:]]
    assert "set aside" not in warned


def test_summary_columns_are_no_models(pada):
    spread = np.array([3.1, 5.2, 2.2, 8.0, 4.4, 6.1])
    columns = {"CSP": A, "CSP std": spread, "B": B, "B 標準偏差": spread[::-1], "Mittel": (A + B) / 2, "Gain": A - B}
    found, warned = compared(pada, table(NUMBERED, **columns))
    assert found == [("B", "6", 1 / 32)]
    assert all(name in warned for name in ("CSP std", "標準偏差", "Mittel", "Gain"))


def test_the_mean_over_folds_is_no_fold(pada):
    folds = {"1": -3, "2": 1, "3": 2, "Ø": 0}
    lines = [f"{n},{fold},{A[n] + shift:.1f},{B[n] - shift:.1f}" for n in range(6) for fold, shift in folds.items()]
    lines += [f"{n},Streuung,2.6,2.6" for n in range(6)]
    compared(pada, "\n".join(["subject,fold,A,B", *lines]))
    assert float(rows("stats.csv")[0]["mean_diff"]) == pytest.approx((A - B).mean() / 100)


@given(st.integers(0, 10**6), st.integers(4, 12), st.sampled_from([12, 45, 1000]))
def test_no_subject_is_taken_for_a_summary(seed, n_subjects, n_trials):
    scores = np.random.default_rng(seed).binomial(n_trials, 0.75, (n_subjects, 3)) / n_trials
    lines = {f"S{n}": {at: Decimal(f"{score:.3f}") for at, score in enumerate(own)} for n, own in enumerate(scores)}
    assert summary_rows(lines) == {}
    assert summary_rows(dict(zip("ABCDEFGHIJKL", lines.values(), strict=False))) == {}


def test_a_table_as_excel_saves_it_on_windows(pada):
    content = table(["Müller", "Möller", *NUMBERED[2:]], A=A, B=B).replace("81.3", "81.3 ± 2.1")
    assert compared(pada, content, "cp1252")[0] == [("B", "6", 1 / 32)]


def test_our_own_guard_quote_is_not_part_of_a_name():
    Path("in.csv").write_text("subject,A\n'=1+1,0.5\n'tis,0.6\n")
    scores = read_outside_table(Path("in.csv"), "accuracy", "white", None).scores
    assert [subject for _, subject, _ in scores["A"]] == ["=1+1", "'tis"]
