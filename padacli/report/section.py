"""What a page is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

from padacli.report.canvas import Drawn
from padacli.report.plain_tables import PaperTable


@dataclass
class Section:
    """An experiment, or a look inside one run, on one task."""

    name: str  # for its files
    title: str
    findings: Sequence[str] = ()  # plain sentences, the most important first
    concerns: Sequence[str] = ()
    exhibits: Sequence[Drawn | PaperTable] = ()
    details: Sequence[Drawn | PaperTable] = ()  # folded away on the page
    brief: str = ""  # for the top of the report, if the first finding will not do
