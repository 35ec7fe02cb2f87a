"""A comparison in plain sentences."""

import math
from collections.abc import Sequence
from statistics import fmean

from padacli.errors import counted
from padacli.evaluation.metrics import are_unequal
from padacli.evaluation.scoring import count_above_chance, count_usable
from padacli.report.experiment import Comparison
from padacli.report.metric import SIGNIFICANT, show_p
from padacli.report.plain_tables import percent
from padacli.statistics.comparison import cautions
from padacli.storage.run import OWN_TRAINING_TRIALS

_MOST_NAMED = 5


def score_findings(comparison: Comparison) -> list[str]:
    """What won and by how much, whether that is significant, and how many subjects it serves."""
    sentences = [winner(comparison), significance(comparison), _subjects_served(comparison)]
    return [sentence for sentence in sentences if sentence]


def score_concerns(comparison: Comparison) -> list[str]:
    """What keeps the runs from being compared."""
    if comparison.refusal:
        return [f"No significance tests: {comparison.refusal}."]
    if comparison.tests and not comparison.is_cohort:
        return ["With one subject, the runs cannot be tested against each other."]
    return cautions([row | {"task": ""} for row in comparison.tests.values()])


def in_brief(comparison: Comparison) -> str:
    """The winner, and never without whether it means anything."""
    tested = significance(comparison) or ("The subjects are too few for significance." if comparison.tests else "")
    return f"{winner(comparison, in_full=False)} {tested}".strip()


def winner(comparison: Comparison, in_full: bool = True) -> str:
    """The highest mean, and its lead."""
    metric = comparison.metric
    best = comparison.best
    scores = comparison.scores[best[0]].values()
    over = f"mean ± SD of {len(scores)} subjects" if len(scores) > 1 else "1 subject"
    score = f"{metric.show_spread(scores)}{metric.unit}"
    if in_full:
        score += f" {metric.words} ({over}; chance {metric.show(comparison.chance)}{metric.unit})"
    if len(comparison.runs) == 1:
        return f"{best[0]} scored {score}."
    sentence = f"{in_words(best)} {'scored highest' if len(best) == 1 else 'tied highest'}, with {score}"
    others = {name: mean for name, mean in comparison.means.items() if name not in best}
    if others:
        second = max(others, key=others.__getitem__)
        lead = comparison.means[best[0]] - others[second]
        sentence += f", {metric.show(lead)}{metric.difference_unit} ahead of {second}"
    return sentence + "."


def significance(comparison: Comparison) -> str:
    """How the reference fared against the others; empty where no test could succeed."""
    tests = comparison.tests
    if not tests or score_concerns(comparison):
        return ""
    metric = comparison.metric
    if len(tests) == 1:
        (row,) = tests.values()
        verdict = "significant" if row["p_holm"] < SIGNIFICANT else "not significant"
        ends = sorted(end if row["mean_diff"] >= 0 else -end for end in (row["ci_low"], row["ci_high"]))
        interval = f"{metric.show(ends[0])} to {metric.show(ends[1])}{metric.difference_unit}"
        p = show_p(row["p_holm"])
        return f"The difference is {verdict} (95 % interval {interval}; p {p if p[0] == '<' else f'= {p}'})."
    significant = {name: row for name, row in tests.items() if row["p_holm"] < SIGNIFICANT}
    groups = {
        "significantly better than": [name for name, row in significant.items() if row["rank_biserial"] > 0],
        "significantly worse than": [name for name, row in significant.items() if row["rank_biserial"] < 0],
        "not significantly different from": [name for name in tests if name not in significant],
    }
    clauses = [f"{words} {in_words(names)}" for words, names in groups.items() if names]
    return f"After Holm's correction, {comparison.reference} was {'; '.join(clauses)}."


def target_data_used(comparison: Comparison) -> str:
    """What the models saw of the tested subject."""
    by_use: dict[str, list[str]] = {}
    for each in comparison.runs:
        used = max((record.target_data_used for record in each.records[comparison.task]), key=len)
        by_use.setdefault(used, []).append(each.name)
    if len(by_use) == 1:
        return f"Target data used: {next(iter(by_use))}."
    clauses = [f"{', '.join(names)} saw {used}" for used, names in by_use.items() if used != OWN_TRAINING_TRIALS]
    if OWN_TRAINING_TRIALS in by_use:
        clauses.append(f"the others saw {OWN_TRAINING_TRIALS}")
    return f"Target data used: {'; '.join(clauses)}."


def in_words(names: Sequence[str]) -> str:
    """'a, b and c', with the rest of a long list counted."""
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def _subjects_served(comparison: Comparison) -> str:
    best = next(each for each in comparison.runs if each.name == comparison.best[0])
    rows = best.subjects(comparison.task)
    if are_unequal(best.confusion(comparison.task).sum(1)):
        balanced = percent(fmean(row["balanced_accuracy"] for row in rows))
        return (
            f"The classes are unequal, so accuracy alone misleads: the balanced accuracy of {best.name} is "
            f"{balanced} %, and above chance in {count_above_chance(rows)} of {counted(len(rows), 'subject')}."
        )
    if len(rows) == 1 and not math.isnan(rows[0]["chance_threshold"]):
        verdict = "reaches" if count_above_chance(rows) else "is below"
        return (
            f"The accuracy of {best.name} {verdict} the chance threshold, "
            f"which is {percent(rows[0]['chance_threshold'])} % for {rows[0]['n_test']} test trials."
        )
    return (
        f"With {best.name}, accuracy was above chance in {count_above_chance(rows)} of "
        f"{counted(len(rows), 'subject')} and above 70 % in {count_usable(rows)}."
    )
