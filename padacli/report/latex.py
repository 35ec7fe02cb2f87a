"""LaTeX files that compile alone, and that a manuscript can \\input without loading a package."""

from collections.abc import Sequence

from padacli.report.plain_tables import Cell, PaperTable, latex_text
from padacli.report.sources import CITATION, SOURCES

_MOST_ROWS = 48  # of a page
_MOST_LETTERS = 78  # across the narrowest usual page, at the size used

_START = r"""% Written by pada, which replaces this file with each report. Compile it alone, or \input it.
\ifdefined\section\def\padaend{}\else
\documentclass{article}\begin{document}\def\padaend{\end{document}}\fi
"""
_RULES = r"""\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
"""
_END = "\\padaend\n"


def table_file(table: PaperTable, label: str) -> str:
    """A table too long or too wide for a page is continued in further floats."""
    floats: list[str] = []
    for columns in _column_groups(table):
        for first in range(0, len(table.rows), _MOST_ROWS):
            if floats:
                caption = rf"\addtocounter{{table}}{{-1}}\caption{{{latex_text(table.title)} (continued).}}"
            else:
                caption = rf"\caption{{{latex_text(f'{table.title}. {table.caption}')}}}\label{{tab:{label}}}"
            floats.append(_float(table, columns, table.rows[first : first + _MOST_ROWS], caption))
    return _START + _RULES + "".join(floats) + _END


def methods_file(paragraphs: Sequence[str], bibliography: str) -> str:
    """Compiled alone it ends with its references; a manuscript adds `bibliography` to its own."""
    texts = []
    for paragraph in paragraphs:
        pieces = CITATION.split(paragraph)  # text, key, text, ...
        for index, piece in enumerate(pieces):
            if index % 2 == 0:
                pieces[index] = latex_text(piece)
            else:
                pieces[index] = rf"\cite{{{piece}}}" if piece in SOURCES else latex_text(f"[@{piece}]")
        texts.append("".join(pieces))
    ending = rf"\bibliographystyle{{plain}}\bibliography{{{bibliography}}}\end{{document}}"
    return _START.replace(r"\end{document}", ending) + "\\section*{Methods}\n" + "\n\n".join(texts) + "\n" + _END


def _column_groups(table: PaperTable) -> list[list[int]]:
    """Each starts with the columns that name the rows."""
    widths = [max(len(str(cell)) for cell in column) + 2 for column in zip(table.header, *table.rows, strict=True)]
    naming = list(range(table.name_columns))
    groups = [naming.copy()]
    for column in range(table.name_columns, len(widths)):
        if groups[-1] != naming and sum(widths[each] for each in [*groups[-1], column]) > _MOST_LETTERS:
            groups.append(naming.copy())
        groups[-1].append(column)
    return groups


def _float(table: PaperTable, columns: list[int], rows: Sequence[Sequence[object]], caption: str) -> str:
    marked = {column for column in columns for row in rows if _marks(row[column])}

    def line(cells: Sequence[object]) -> str:
        return " & ".join(_cell(cells[column], column in marked) for column in columns) + r" \\"

    alignment = "".join("l" if column < table.name_columns else "r" for column in columns)
    lines = [
        r"\begin{table*}[tp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        caption,
        rf"\smallskip\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _cell(cell: object, has_room_for_marks: bool) -> str:
    """The room keeps a column's numbers aligned."""
    text = latex_text(cell.text if isinstance(cell, Cell) else str(cell))
    if text[:1] == "-" and text[1:2].isdigit():
        text = f"$-${text[1:]}"
    text = text.replace(" to -", " to $-$")
    if isinstance(cell, Cell) and cell.is_best:
        text = rf"\textbf{{{text}}}"
    return rf"{text}\makebox[1.4em][l]{{$^{{{_marks(cell)}}}$}}" if has_room_for_marks else text


def _marks(cell: object) -> str:
    return cell.marks if isinstance(cell, Cell) else ""
