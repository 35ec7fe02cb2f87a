"""What `preprocess` will make of a cohort's markers, as far as its headers tell."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from padacli.epoching.account import Account, account_for, likely_slips, too_many_lost
from padacli.epoching.cues import drop_unusable, epoch_window, find_epochs
from padacli.errors import PadaError, listing
from padacli.recordings.likely_cues import AmbiguousMarkersError, shorter_window
from padacli.recordings.markers import Labelling, Tasks, events_option
from padacli.recordings.survey import Header, recognise_labelling
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Origin


@dataclass
class Preview:
    """Missing values and the split may still cost trials."""

    accounts: dict[Origin, dict[str, Account]] = field(default_factory=dict)  # by recording and task
    remarks: list[str] = field(default_factory=list)
    conclusion: list[str] = field(default_factory=list)  # the options that will be used, or that are needed

    def totals(self, subject: str | None = None) -> dict[str, Account]:
        """By task, of one subject or of all."""
        totals: dict[str, Account] = defaultdict(Account)
        for origin, accounts in self.accounts.items():
            if subject in (None, origin.subject):
                for task, account in accounts.items():
                    totals[task].add(account)
        return totals


def preview(raw: str, headers: Sequence[Header], settings: PreprocessSettings) -> Preview:
    """Where the classes are in doubt, the accounts are those of the suggested options."""
    found = Preview()
    try:
        labelling = recognise_labelling(raw, headers, settings)
    except AmbiguousMarkersError as ambiguous:
        found.conclusion.append(str(ambiguous))
        if not ambiguous.guess:
            return found
        shorter = shorter_window([header.recording for header in headers], ambiguous.guess)
        window = settings.window or ((0.0, shorter) if shorter else None)
        labelling = Labelling(settings.model_copy(update={"events": ambiguous.guess, "window": window}), {})
    tasks: Tasks = {}
    subjects_by_remark: dict[str, dict[str, None]] = defaultdict(dict)
    for header in headers:
        own = labelling.tasks(header.origin, header.classes)
        tasks |= own
        remarks = list(header.recording.notes)
        try:
            found.accounts[header.origin] = _accounts(header, own, labelling.settings)
        except PadaError as error:
            remarks.append(f"will fail: {error}")
        for remark in remarks:
            subjects_by_remark[remark][header.origin.subject] = None
    for subject in dict.fromkeys(header.origin.subject for header in headers):
        for task, account in found.totals(subject).items():
            for remark in _troubles(account, tasks, task, settings.most_lost):
                subjects_by_remark[remark][subject] = None
    found.remarks = [f"{listing(subjects, most=6)}: {remark}" for remark, subjects in subjects_by_remark.items()]
    if not found.conclusion:
        found.conclusion = [_options(task, tasks, found, headers, settings) for task in tasks]
    return found


def _accounts(header: Header, tasks: Tasks, settings: PreprocessSettings) -> dict[str, Account]:
    recording = header.recording
    inner = sorted({sample for sample in recording.breaks if 0 < sample < recording.n_samples})
    segments = list(pairwise([0, *inner, recording.n_samples]))
    accounts = {}
    for task, epochs in find_epochs(recording, tasks, settings.drop_marked).items():
        if epochs:
            drop_unusable(epochs, recording, epoch_window(recording, settings.window, settings.sfreq), segments)
        accounts[task] = account_for(recording, tasks[task], epochs)
    return accounts


def _troubles(account: Account, tasks: Tasks, task: str, most_lost: float) -> list[str]:
    troubles = likely_slips(account.non_cues, tasks[task])
    loss = too_many_lost(account.dropped.elements(), account.trials + account.dropped.total(), most_lost)
    if loss:
        troubles.append(f"task {task} will fail: {loss}")
    return troubles


def _options(task: str, tasks: Tasks, found: Preview, headers: Sequence[Header], settings: PreprocessSettings) -> str:
    line = f"preprocess will take task {task} as: {events_option(tasks[task])}"
    recordings = [header.recording for header in headers if task in found.accounts.get(header.origin, ())]
    shorter = None if settings.window else shorter_window(recordings, tasks[task])
    if shorter:
        line += f"\nIts cues are closer than the usual window of 4 s; pass --window 0,{shorter:g}"
    return line
