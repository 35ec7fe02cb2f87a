"""Tables as terminal text, Markdown and LaTeX. In each, a user's text stays text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}"}
_LATEX |= {">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"} | {
    each: "\\" + each for each in "&%$#_{}"
}


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: Iterable[int] = (0,)  # aligned left; the others right

    def terminal(self) -> str:
        lines = self._cells()
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(index: int, cell: str) -> str:
            pad = " " * (widths[index] - cell_len(cell))
            return cell + pad if index in self.text_columns else pad + cell

        return "".join("  ".join(padded(*each) for each in enumerate(line)).rstrip() + "\n" for line in lines)

    def markdown(self) -> str:
        header, *rows = [[re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", cell) for cell in line] for line in self._cells()]
        rule = ["---" if index in self.text_columns else "---:" for index in range(len(header))]
        return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))

    def latex(self) -> str:
        header, *rows = [
            " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in line) + r" \\" for line in self._cells()
        ]
        alignment = "".join("l" if index in self.text_columns else "r" for index in range(len(self.header)))
        return "\n".join(
            [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
        )

    def _cells(self) -> list[list[str]]:
        return [
            ["".join(c if c.isprintable() else " " for c in str(cell)) for cell in row]
            for row in (self.header, *self.rows)
        ]


def number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


def percent(fraction: float) -> str:
    return number(100 * fraction, "z.1f")
