"""Tables as terminal text, Markdown and LaTeX. In each, a user's text stays text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rich.cells import cell_len

_LATEX = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "≤": r"$\le$",
        **{each: "\\" + each for each in "&%$#_{}"},
    }
)
# Anything but the Latin letters that pdfLaTeX sets without a package.
_BEYOND_PDFLATEX = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ýÿĂăĆ-ďĒ-ėĚ-ģİıŁ-ňŌ-ťŨ-űŹ-ž°µ]")


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: Iterable[int] = (0,)  # aligned left; the others right

    def terminal(self) -> str:
        """In aligned columns."""
        lines = self._cells()
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

        def padded(index: int, cell: str) -> str:
            pad = " " * (widths[index] - cell_len(cell))
            return cell + pad if index in self.text_columns else pad + cell

        return "".join("  ".join(padded(*each) for each in enumerate(line)).rstrip() + "\n" for line in lines)

    def markdown(self) -> str:
        """As a pipe table."""
        header, *rows = [[re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", cell) for cell in line] for line in self._cells()]
        rule = ["---" if index in self.text_columns else "---:" for index in range(len(header))]
        return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *rows))

    def latex(self) -> str:
        """A bare tabular."""
        header, *rows = [" & ".join(map(latex_text, line)) + r" \\" for line in self._cells()]
        alignment = "".join("l" if index in self.text_columns else "r" for index in range(len(self.header)))
        return "\n".join(
            [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
        )

    def _cells(self) -> list[list[str]]:
        return [[_printable(str(cell)) for cell in row] for row in (self.header, *self.rows)]


@dataclass(frozen=True)
class Cell:
    """A score that may be set in bold, and marked as significant."""

    text: str
    is_best: bool = False
    marks: str = ""

    def __str__(self) -> str:
        return self.text + self.marks


@dataclass(frozen=True)
class PaperTable:
    """A table of the report: as it is printed, and its unrounded values for a CSV file."""

    name: str  # for its files
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    values: Sequence[dict[str, Any]]
    name_columns: int = 1  # the first ones, which say what a row is


def latex_text(text: str) -> str:
    """Escaped. Other scripts are set by XeLaTeX and LuaLaTeX; pdfLaTeX prints their code points."""

    def by_engine(found: re.Match[str]) -> str:
        return rf"{{\ifdefined\Umathcode {found[0]}\else(U+{ord(found[0]):04X})\fi}}"

    return _BEYOND_PDFLATEX.sub(by_engine, _printable(text).translate(_LATEX))


def number(value: float, form: str) -> str:
    """'-' for NaN."""
    return "-" if math.isnan(value) else format(value, form)


def percent(fraction: float) -> str:
    """To one decimal, without the sign %."""
    return number(100 * fraction, "z.1f")


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
