"""The folders of figures and tables beside a page. They hold that page's files, and none of an earlier one's."""

import base64
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from padacli.report.canvas import Drawn
from padacli.report.latex import table_file
from padacli.report.plain_tables import PaperTable
from padacli.report.section import Section
from padacli.storage.files import appearing_whole, write_text
from padacli.storage.tables import as_csv

_LIST = ".written.json"  # the names of pada's files in a folder; any others are the user's


class Exhibits:
    """Collects the files of one page."""

    def __init__(self, page: Path) -> None:
        self.page = page
        self.figures: dict[str, bytes] = {}  # by file name
        self.tables: dict[str, bytes] = {}

    def add_task(self, number: int, task: str, sections: Sequence[Section]) -> dict[str, Any]:
        """Keep the sections' files, and return what the page's template needs of the task."""
        shown = []
        for section in sections:
            prefix = f"{number}-{_plain(task)}-{_plain(section.name)}"
            context = f"{section.title}, task {task}"
            exhibits = [self._add(prefix, context, each) for each in section.exhibits]
            details = [self._add(prefix, context, each) for each in section.details]
            shown.append(vars(section) | {"exhibits": exhibits, "details": details})
        return {"name": task, "sections": shown}

    @contextmanager
    def replacing(self) -> Iterator[None]:
        """Write the files, let the caller write the page, and then remove those of the earlier page."""
        contents = dict(zip(folders_of(self.page), (self.figures, self.tables), strict=True))
        outdated = {folder: set(_listed(folder)) - set(files) for folder, files in contents.items()}
        for folder, files in contents.items():
            # Listed first, so that an interruption leaves no file unaccounted for.
            write_text(folder / _LIST, json.dumps(sorted({*files, *outdated[folder]})))
            _write_files(folder, files)
        yield
        for folder, files in contents.items():
            for name in outdated[folder]:
                (folder / name).unlink(missing_ok=True)
            write_text(folder / _LIST, json.dumps(sorted(files)))

    def _add(self, prefix: str, context: str, exhibit: Drawn | PaperTable) -> dict[str, Any]:
        is_figure = isinstance(exhibit, Drawn)
        stem = f"{prefix}-{exhibit.name}"
        while (f"{stem}.svg" if is_figure else f"{stem}.csv") in (self.figures | self.tables):
            stem += "+"
        shown = {"title": exhibit.title, "caption": exhibit.caption, "stem": stem}
        if isinstance(exhibit, Drawn):
            self.figures[f"{stem}.svg"] = exhibit.svg
            self.figures[f"{stem}.pdf"] = exhibit.pdf
            uri = "data:image/svg+xml;base64," + base64.b64encode(exhibit.svg).decode()
            return shown | {"uri": uri, "inches": exhibit.inches}
        columns = list(dict.fromkeys(name for row in exhibit.values for name in row))
        self.tables[f"{stem}.csv"] = as_csv(columns, exhibit.values).encode()
        self.tables[f"{stem}.tex"] = table_file(replace(exhibit, title=f"{context}. {exhibit.title}"), stem).encode()
        return shown | {"table": exhibit}


def folders_of(page: Path) -> tuple[Path, Path]:
    """Of its figures and of its tables."""
    return page.with_name(f"{page.stem}-figures"), page.with_name(f"{page.stem}-tables")


def are_complete(page: Path) -> bool:
    """Whether the page's files are all still there."""
    for folder in folders_of(page):
        if not (folder / _LIST).is_file() or not all((folder / name).is_file() for name in _listed(folder)):
            return False
    return True


def remove_page(page: Path) -> None:
    """With its files."""
    for folder in folders_of(page):
        for name in (*_listed(folder), _LIST):
            (folder / name).unlink(missing_ok=True)
        with suppress(OSError):  # it holds files of the user's
            folder.rmdir()
    page.unlink()


def _listed(folder: Path) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return [Path(name).name for name in json.loads((folder / _LIST).read_bytes())]
    return []


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        with appearing_whole(folder / name) as temporary:
            temporary.write_bytes(content)


def _plain(name: str) -> str:
    """Safe in a file name and in LaTeX, also where letter case is ignored."""
    return re.sub(r"[^a-z0-9-]+", "_", name.lower())[:60]
