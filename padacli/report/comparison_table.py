"""The result of `pada stats`, for people and for files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from padacli.report.plain_tables import Table, number, percent
from padacli.statistics.compared_runs import ComparedRun, Question
from padacli.storage import tables

FORMATS = {"csv": ".csv", "markdown": ".md", "latex": ".tex"}
CORRECTIONS = ("holm", "bonferroni")


def comparison_table(rows: Sequence[tables.Row], correction: str = "holm") -> Table:
    """Rows of stats.csv, rounded for reading."""
    header = ("task", "reference", "model", "n", "difference", "95 % interval", "p", f"{correction.title()} p", "r")
    cells = [
        (
            *(row[name] for name in ("task", "reference", "model", "n")),
            percent(row["mean_diff"]),
            f"{percent(row['ci_low'])} to {percent(row['ci_high'])}" if row["n"] > 1 else "-",
            *(number(row[name], ".3g") for name in ("p", f"p_{correction}")),
            number(row["rank_biserial"], ".2f"),
            f"{row['wins']}/{row['ties']}/{row['losses']}",
        )
        for row in rows
    ]
    return Table((*header, "wins/ties/losses"), cells, text_columns=(0, 1, 2))


def formatted(rows: Sequence[tables.Row], form: str, correction: str) -> str:
    """As one of FORMATS, or as a `table` for the terminal."""
    if form == "csv":
        added = ["p_bonferroni"] if correction == "bonferroni" else []
        added += ["experiment"] if "experiment" in rows[0] else []
        return tables.as_csv((*tables.STATS_COLUMNS, *added), rows)
    table = comparison_table(rows, correction)
    return {"table": table.terminal, "markdown": table.markdown, "latex": table.latex}[form]()


def write_comparison(
    out: Path, rows: Sequence[tables.Row], runs: Sequence[ComparedRun], question: Question, correction: str = "holm"
) -> None:
    """In the format that the suffix of `out` names; CSV for any other."""
    form = next((name for name, suffix in FORMATS.items() if suffix == out.suffix.lower()), "csv")
    about = {"compared": {each.name: each.note or {"table": each.path.name} for each in runs}, **asdict(question)}
    tables.write_with_note(out, formatted(rows, form, correction), about)
