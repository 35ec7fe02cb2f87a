"""A recording from the named arrays of a MATLAB or NumPy file, whatever they are called."""

import re
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

import numpy as np

from padacli import limits
from padacli.errors import PadaError, listing
from padacli.recordings.arrays import from_array
from padacli.recordings.blocks import find_blocks, label_text, mark_blocks, without_rest
from padacli.recordings.cut_trials import UNLABELLED, from_trials
from padacli.recordings.unstated import LEFT_OUT, Questions, ask_about_columns, given_names, numbered, settle_rate
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording

CUT_AXES = ("trials", "channels", "samples")

# The usual names of variables, in lower case and without underscores.
RATE = re.compile(r"fs|sfreq|srate|fsample|sr|samp(le|ling)?(rate|freq|frequency)(hz)?")
_NAMES = re.compile(r"(ch|chan|channel|electrode)(s|names?|labels?)|clab")
_LABELS = re.compile(r"y|(class|true|trial)?labels?|class(es)?|targets?|conditions?|trialinfo")
_MARKERS = re.compile(r"markers?|trig(gers?)?|stim(ulus)?(code)?s?|events?(codes?|types?)?")
_ONSETS = re.compile(r"(event|cue|trial)?(onsets?|latency|latencies|pos)|trial|cues?")
_TMIN = re.compile("tmin")
_SHORTEST_TRIAL = 8  # samples


@dataclass(frozen=True)
class Variables:
    """A file's arrays by name. The fields of a structure are named as in MATLAB: data.X."""

    path: Path
    arrays: dict[str, np.ndarray]
    first_index: int  # the number of the first sample: 1 in MATLAB, 0 in NumPy

    def describe(self) -> str:
        """Each with its size, the largest first."""
        ordered = sorted(self.arrays, key=lambda name: -self.arrays[name].size)
        sizes = [f"{name} ({'×'.join(map(str, self.arrays[name].shape)) or 1})" for name in ordered]
        return listing(sizes) or "no variable"

    def named(self, setting: str, given: str) -> np.ndarray:
        """The variable that a setting names, in any letter case. 'events:2' is the second column of events."""
        name, _, column = given.partition(":")
        spellings = {each.lower(): each for each in self.arrays}
        name = name if name in self.arrays else spellings.get(name.lower(), name)
        if name not in self.arrays:
            raise PadaError(f"{self.path}: {setting} names {name}, but it holds {self.describe()}")
        array = self.arrays[name]
        if not column:
            return array
        if array.ndim != 2 or not column.isdecimal() or not 1 <= int(column) <= array.shape[1]:
            raise PadaError(f"{self.path}: {setting}: {name} is {array.shape}, and has no column {column}")
        return array[:, int(column) - 1]

    def called(self, usual: re.Pattern[str], beside: str) -> list[str]:
        """The variables with one of the usual names; only those in the same structure as `beside`, if it has any."""
        found = [name for name in self.arrays if name != beside and usual.fullmatch(bare_name(name))]
        siblings = [name for name in found if name.rpartition(".")[0] == beside.rpartition(".")[0]]
        return siblings or found


def bare_name(name: str) -> str:
    """'data.Sample_Rate' → 'samplerate'"""
    return name.rpartition(".")[2].lower().replace("_", "")


def could_be_signals(shape: tuple[int, ...]) -> bool:
    """Whether an array of this shape is large enough to be a recording."""
    sizes = sorted(size for size in shape if size != 1)
    if len(sizes) == 2:
        return sizes[1] >= 500 and sizes[0] <= limits.CHANNELS
    return len(sizes) == 3 and sizes[2] >= 32


def from_variables(variables: Variables, settings: ReadingSettings, usual: str | None = None) -> Recording:
    """Continuous or cut. `usual` is the variable that, with three axes, is known to be (trials, channels, samples)."""
    questions = Questions(variables.path, variables.describe())
    name = settings.data_variable or usual or _only_signals(variables, questions)
    data = variables.named("data_variable", name)
    if data.ndim not in (2, 3) or data.dtype.kind not in "fiu" or not data.size:
        raise PadaError(
            f"{variables.path}: {name} must be numbers shaped (trials, channels, samples) or (channels, samples), "
            f"in any order, not {data.shape} of {data.dtype}"
        )
    sfreq = settle_rate(_one_number(variables, RATE, name), settings, questions)
    own_names = _own_names(variables, name)
    if data.ndim == 2:
        return _continuous(variables, name, own_names, sfreq, settings, questions)
    labels = []
    if not _wants_no_labels(settings):
        label_name = settings.label_variable or _label_name(variables, name, name == usual, questions)
        labels = _trial_labels(variables, label_name, questions) if label_name else []
    sizes = {"channels": len(own_names or settings.channel_names), "trials": len(labels)}
    axes = settings.axes or (CUT_AXES if name == usual else _only_axes(name, data.shape, sizes, questions))
    questions.insist()
    trials = _transposed(variables.path, name, data, axes, CUT_AXES)
    labels = labels or [UNLABELLED] * len(trials)
    if len(labels) != len(trials):
        raise PadaError(
            f"{variables.path}: {name} must be shaped ({', '.join(axes)}) with one label per trial, not {data.shape} "
            f"with {len(labels)} labels; give another order with --set axes=..."
        )
    limits.check_limit(variables.path, len(trials), limits.TRIALS, "trials")
    names = _names(variables.path, own_names, trials.shape[1], settings)
    if LEFT_OUT in names:
        trials = trials[:, np.array(names) != LEFT_OUT]
    tmin = _one_number(variables, _TMIN, name)
    if tmin is None:
        tmin = settings.recorded_tmin or 0.0
    return from_trials(trials, labels, sfreq, [each for each in names if each != LEFT_OUT], tmin)


def _continuous(
    variables: Variables, name: str, own_names: list[str], sfreq: float, settings: ReadingSettings, questions: Questions
) -> Recording:
    data = variables.named("data_variable", name)
    sizes = {"channels": len(own_names or settings.channel_names)}
    axes = settings.axes or _only_axes(name, data.shape, sizes, questions)
    signals = _transposed(variables.path, name, data, axes, CUT_AXES[1:])
    limits.check_limit(variables.path, len(signals), limits.CHANNELS, "channels")
    names = _names(variables.path, own_names, len(signals), settings)
    if not own_names and not settings.channel_names:
        ask_about_columns(list(signals), questions)
    if LEFT_OUT in names:
        signals = signals[np.array(names) != LEFT_OUT]
    recording = from_array(signals, [each for each in names if each != LEFT_OUT], sfreq)
    _add_markers(recording, variables, name, settings, questions)
    questions.insist()
    return recording


def _only_signals(variables: Variables, questions: Questions) -> str:
    arrays = variables.arrays
    found = [name for name in arrays if arrays[name].dtype.kind in "fiu" and could_be_signals(arrays[name].shape)]
    found = [name for name in found if not _MARKERS.fullmatch(bare_name(name))]
    if not found:
        raise PadaError(f"{variables.path}: no array is large enough for a recording; it holds {questions.holds}")
    if len(found) > 1:
        questions.ask("which variable is the EEG", data_variable=max(found, key=lambda name: arrays[name].size))
        raise questions.error()
    return found[0]


def _one_number(variables: Variables, usual: re.Pattern[str], beside: str) -> float | None:
    names = variables.called(usual, beside)
    arrays = [variables.arrays[name] for name in (["sfreq"] if "sfreq" in names else names)]
    numbers = {float(array.item()) for array in arrays if array.size == 1}
    return numbers.pop() if len(numbers) == 1 else None


def _texts(array: np.ndarray) -> list[str]:
    """Text stays as it was typed, less the spaces with which MATLAB pads it."""
    if array.dtype.kind == "U":
        return [text.strip() for text in array.ravel().tolist()]
    return [label_text(value) for value in array.ravel()]


def _own_names(variables: Variables, beside: str) -> list[str]:
    for name in variables.called(_NAMES, beside):
        array = variables.arrays[name]
        if array.dtype.kind in "US" or name.lower() == "ch_names":
            return _texts(array)
    return []


def _names(path: Path, own: list[str], count: int, settings: ReadingSettings) -> list[str]:
    if own and len(own) != count:
        raise PadaError(
            f"{path}: {len(own)} ch_names for {count} channels; if the axes are in another order, pass --set axes=..."
        )
    return own or given_names(path, count, settings) or numbered(count)


def _only_axes(name: str, shape: tuple[int, ...], sizes: dict[str, int], questions: Questions) -> tuple[str, ...]:
    """The one order that is possible and fits the known `sizes`, in which 0 is unknown. Else it is asked for."""
    orders = [dict(zip(order, shape, strict=True)) for order in permutations(CUT_AXES[-len(shape) :])]
    orders = [each for each in orders if each["channels"] <= limits.CHANNELS and each["samples"] >= _SHORTEST_TRIAL]
    if not orders:
        raise PadaError(f"{questions.path}: {name} is {shape}, past the limit of {limits.CHANNELS:,} channels")
    for axis, size in sizes.items():
        orders = [each for each in orders if each[axis] == size] or orders  # a misfit is reported later
    likeliest = max(orders, key=lambda each: (each["samples"], -each["channels"]))
    if len(orders) > 1:
        questions.ask(f"which axis of {name} is which", axes=",".join(likeliest))
    return tuple(likeliest)


def _transposed(path: Path, name: str, data: np.ndarray, axes: tuple[str, ...], wanted: tuple[str, ...]) -> np.ndarray:
    if len(axes) != data.ndim:
        raise PadaError(f"{path}: axes names {len(axes)} axes, but {name} is {data.shape}")
    return data.transpose([axes.index(axis) for axis in wanted])


def _wants_no_labels(settings: ReadingSettings) -> bool:
    return bool(settings.class_from) or (settings.label_variable or "").lower() == "none"


def _label_name(variables: Variables, beside: str, is_usual: bool, questions: Questions) -> str | None:
    """The variable with a label per trial, if its name leaves no doubt. One that only looks like it is asked about."""
    shape = variables.named("data_variable", beside).shape
    fitting = []
    for name, array in variables.arrays.items():
        if array.ndim == 1 and len(array) in shape and 1 < len(np.unique(array)) <= len(array) / 2:
            fitting.append(name)
    named = variables.called(_LABELS, beside) or variables.called(_MARKERS, beside)
    found = [name for name in named if name.lower() == "y"] or [name for name in named if name in fitting] or named
    if len(found) == 1:
        return found[0]
    if found or (fitting and not is_usual):
        questions.ask("which variable holds the classes", label_variable=(found or fitting)[0])
    return None


def _trial_labels(variables: Variables, name: str, questions: Questions) -> list[str]:
    labels = _one_per_row(variables.named("label_variable", name).squeeze())
    if labels.ndim > 1:
        questions.ask(f"which column of {name} holds the classes", label_variable=f"{name}:1")
        return []
    texts = _texts(labels)
    if not all(texts):
        raise PadaError(f"{variables.path}: {name} has missing values; remove the unlabelled trials")
    return texts


def _one_per_row(labels: np.ndarray) -> np.ndarray:
    """One-hot labels, along either axis, as class numbers from 1."""
    if labels.ndim != 2 or labels.dtype.kind not in "fiub" or not np.isin(labels, (0, 1)).all():
        return labels
    for axis in (1, 0):
        if (labels.sum(axis) == 1).all():
            return labels.argmax(axis) + 1
    return labels


def _add_markers(
    recording: Recording, variables: Variables, beside: str, settings: ReadingSettings, questions: Questions
) -> None:
    """From a label per sample, or from onsets with a label each."""
    if _wants_no_labels(settings):
        return
    if settings.onset_variable:
        _add_onsets(recording, variables, settings.onset_variable, settings, questions)
        return
    usual = variables.called(_LABELS, beside) + variables.called(_MARKERS, beside)
    chosen = [settings.label_variable] if settings.label_variable else usual
    arrays = {name: variables.named("label_variable", name).squeeze() for name in chosen}
    per_sample = [name for name in arrays if arrays[name].shape == (recording.n_samples,)]
    tables = [name for name in arrays if _is_mne_events(arrays[name]) and variables.first_index == 0]
    if len(per_sample) == 1:
        questions.insist()
        blocks = find_blocks(arrays[per_sample[0]])
        is_marker = _MARKERS.fullmatch(bare_name(per_sample[0]))
        mark_blocks(recording, without_rest(blocks) if is_marker else blocks, settings.trial_every)
    elif per_sample:
        questions.ask("which variable holds the classes", label_variable=per_sample[0])
    elif len(tables) == 1:
        questions.insist()
        for sample, _, code in arrays[tables[0]]:
            recording.annotate(int(sample), 0, label_text(code))
    elif arrays:
        name = next(iter(arrays))
        is_table = arrays[name].ndim == 2
        onsets = f"{name}:1" if is_table else next(iter(variables.called(_ONSETS, beside)), "NAME")
        labels = f"{name}:2" if is_table else name
        unit = "samples" if onsets == "NAME" else _likely_unit(variables.named("onset_variable", onsets))
        questions.ask("when its cues come", onset_variable=onsets, label_variable=labels, onset_unit=unit)


def _likely_unit(onsets: np.ndarray) -> str:
    return "seconds" if onsets.dtype.kind == "f" and (onsets != np.rint(onsets)).any() else "samples"


def _is_mne_events(array: np.ndarray) -> bool:
    """Rows of sample, 0 and code."""
    return array.ndim == 2 and array.shape[1] == 3 and array.dtype.kind in "iu" and not array[:, 1].any()


def _add_onsets(
    recording: Recording, variables: Variables, name: str, settings: ReadingSettings, questions: Questions
) -> None:
    onsets = variables.named("onset_variable", name).ravel()
    if onsets.dtype.kind not in "fiu" or not np.isfinite(onsets).all():
        raise PadaError(f"{variables.path}: onset_variable {name} must hold numbers, with none missing")
    if settings.onset_unit is None:
        questions.ask(f"what {name} counts", onset_unit=_likely_unit(onsets))
    if settings.label_variable is None:
        usual = variables.called(_LABELS, name) + variables.called(_MARKERS, name)
        questions.ask("which variable holds the classes", label_variable=next(iter(usual), "NAME"))
    questions.insist()
    labels = _one_per_row(variables.named("label_variable", str(settings.label_variable)).squeeze()).ravel()
    if len(labels) != len(onsets):
        raise PadaError(f"{variables.path}: {len(onsets)} onsets in {name}, but {len(labels)} labels; name one column")
    if settings.onset_unit == "seconds":
        samples = onsets * recording.sfreq
    else:
        samples = onsets.astype(float) - variables.first_index
    for sample, label in zip(samples, labels, strict=True):
        recording.annotate(round(sample), 0, label_text(label) or UNLABELLED)
