from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Overwrite, Runs, Subjects, parse_subjects
from padacli.cli.output import number, percent, print_table
from padacli.errors import PadaError


def stats(
    runs: Runs = None,
    reference: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The model that the others are compared with. Default: the first."),
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(min=0, metavar="X", help="Compare at this noise level, not on clean scores."),
    ] = None,
    kind: Annotated[str, typer.Option(metavar="KIND", help="Of the noise, with --level.")] = "white",
    out: Annotated[Path, typer.Option(metavar="FILE", help="The table to write; replaces an earlier one.")] = Path(
        "stats.csv"
    ),
    subjects: Subjects = "",
    overwrite: Overwrite = False,
) -> None:
    """Test whether runs differ in accuracy over subjects.

    \b
    pada stats
    pada stats --reference pada --level 0.5 --out noisy.csv
    """
    from padacli.evaluation.comparison import compare, read_entrants
    from padacli.evaluation.paired import lowest_p
    from padacli.storage import tables
    from padacli.storage.run import find_runs

    if out.exists() and not overwrite and "compared" not in (tables.read_note(out) or {}):
        raise PadaError(f"{out} exists and is not a table from `pada stats`; choose another --out or pass --overwrite")
    entrants = read_entrants(find_runs(runs or ()), kind.lower(), level, parse_subjects(subjects))
    rows = compare(entrants, reference)
    compared = {each.name: {key: each.note[key] for key in ("settings", "seeds", "models")} for each in entrants}
    noise = None if level is None else {"kind": kind, "level": level}
    tables.write_table(out, tables.STATS_COLUMNS, rows, {"compared": compared, "noise": noise, "subjects": subjects})

    print(
        f"Accuracy of {rows[0]['reference']} minus each model, in points, "
        + (f"in {kind} noise at {level:g}." if noise else "on clean trials.")
    )
    print("Two-sided Wilcoxon signed-rank test over subjects; 95 % t interval; r is the rank-biserial correlation.")
    print_table(
        ("task", "model", "n", "difference", "95 % interval", "p", "Holm p", "r", "wins/ties/losses"),
        [
            (
                *(row[name] for name in ("task", "model", "n")),
                percent(row["mean_diff"]),
                f"{percent(row['ci_low'])} to {percent(row['ci_high'])}" if row["n"] > 1 else "-",
                *(number(row[name], ".3g") for name in ("p", "p_holm")),
                number(row["rank_biserial"], ".2f"),
                f"{row['wins']}/{row['ties']}/{row['losses']}",
            )
            for row in rows
        ],
        text_columns=(0, 1),
    )
    for (task, n), comparisons in Counter((row["task"], row["n"]) for row in rows).items():
        if (lowest := min(1.0, comparisons * lowest_p(n))) > 0.05:
            print(f"Significance is out of reach for {task}: with n = {n}, Holm p cannot fall below {lowest:.3g}.")
    print(f"Wrote {out}.")
