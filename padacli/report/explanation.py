"""The page of `pada explain`, inside a run."""

from padacli.report.canvas import house_style
from padacli.report.erd_section import NO_ERD, erd_section
from padacli.report.exhibits import Exhibits, folders_of, remove_page
from padacli.report.importance_section import importance_section
from padacli.report.page import is_current, write_page
from padacli.report.section import Section
from padacli.storage.freshness import Audit, audit_run
from padacli.storage.run import Run

PAGE = "explain.html"


def write_explanation(run: Run) -> dict[str, list[Section]]:
    """From the run's current tables. Returns each task's sections."""
    audit = audit_run(run)
    page = run.folder / PAGE
    found = {}
    for task in dict.fromkeys(record.task for record in audit.current):
        with house_style():
            importance = importance_section(audit, audit.current[0].model, task)
            if importance:
                found[task] = [importance, erd_section(audit, task) or Section("erd", "Desynchronisation", [NO_ERD])]
    exhibits = Exhibits(page)
    tasks = [exhibits.add_task(number, *each) for number, each in enumerate(found.items(), 1)]
    with exhibits.replacing():
        write_page(page, "explain", audit.fingerprint, tasks=tasks, folders=[each.name for each in folders_of(page)])
    return found


def remove_outdated_explanation(audit: Audit) -> None:
    """The page and its files, if they show other models than the run's current ones."""
    page = audit.run.folder / PAGE
    if is_current(page, "explain", "") and not is_current(page, "explain", audit.fingerprint):
        remove_page(page)
