import logging
from pathlib import Path
from typing import Annotated

import typer

from padacli.cli.options import Overwrite, Subjects, parse_names
from padacli.errors import UsageError, unknown

logger = logging.getLogger(__name__)


def stats(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[RUN|TABLE]...", help="Unset: every run under ./runs.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="NAME", help="What the others are compared with. Default: the first.")
    ] = None,
    all_pairs: Annotated[bool, typer.Option("--all-pairs", help="Compare each with each.")] = False,
    level: Annotated[
        float | None, typer.Option(min=0, metavar="X", help="Compare at this noise level, not on clean scores.")
    ] = None,
    kind: Annotated[str, typer.Option("--kind", metavar="KIND", help="Of the noise, with --level.")] = "white",
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="accuracy (the default), balanced_accuracy, kappa or auc.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Only this task.")] = None,
    subjects: Subjects = "",
    common: Annotated[
        bool, typer.Option("--common-subjects", help="Leave out the subjects whom some run lacks, and name them.")
    ] = False,
    correction: Annotated[str, typer.Option(metavar="holm|bonferroni", help="For multiple comparisons.")] = "holm",
    form: Annotated[
        str, typer.Option("--format", metavar="table|csv|markdown|latex", help="Of what is printed.")
    ] = "table",
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .csv, .md or .tex file; replaces an earlier one.")
    ] = Path("stats.csv"),
    overwrite: Overwrite = False,
) -> None:
    """Test whether runs, or scores from elsewhere, differ over subjects.

    \b
    pada stats
    pada stats --reference pada --level 0.5 --out noisy.csv
    pada stats runs/pada published.csv --out table.tex
    """
    from padacli.report.comparison_table import CORRECTIONS, FORMATS, formatted, write_comparison
    from padacli.statistics.compared_runs import Question, read_compared
    from padacli.statistics.comparison import cautions, compare
    from padacli.storage.run import OWN_TRAINING_TRIALS
    from padacli.storage.tables import check_replaceable

    correction = correction.lower()
    form = form.lower()
    for name, given, allowed in (("correction", correction, CORRECTIONS), ("format", form, ("table", *FORMATS))):
        if given not in allowed:
            raise UsageError(unknown(name, given, allowed))
    if out.resolve() in [path.resolve() for path in paths or ()]:
        raise UsageError(f"{out} is one of the inputs; choose another --out")
    check_replaceable(out, "compared", overwrite)
    question = Question(metric and metric.lower().replace("-", "_"), kind.lower(), level, parse_names(subjects), task)
    entrants = read_compared(paths or (), question)
    rows = compare(entrants, reference, all_pairs, common)
    write_comparison(out, rows, entrants, question, correction)

    if form != "table":
        print(formatted(rows, form, correction), end="")
        for caution in cautions(rows):
            logger.warning(caution)
        return
    measure = metric or ("accuracy" if any(each.is_run for each in entrants) else "score")
    print(f"Reference minus model in points of {measure}{'' if level is None else f', in {kind} noise at {level:g}'}.")
    print("Two-sided Wilcoxon signed-rank test over subjects; 95 % t interval; r is the rank-biserial correlation.")
    print(formatted(rows, form, correction), end="")
    for each in entrants:
        if each.is_run and each.note["saw_of_tested_subject"] != [OWN_TRAINING_TRIALS]:
            print(f"Target data used: {each.name} saw {max(each.note['saw_of_tested_subject'], key=len)}.")
    print(*cautions(rows), f"Wrote {out}.", sep="\n")
