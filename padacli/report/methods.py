"""A methods text, from the settings stored with the models. `[@key]` cites an entry of `sources.SOURCES`."""

from collections.abc import Sequence
from typing import Any

from padacli.errors import counted
from padacli.evaluation.qualities import fold_qualities
from padacli.report.results import Results
from padacli.report.sources import model_citation
from padacli.settings import Settings
from padacli.signals.trials import MAINS
from padacli.storage import tables
from padacli.storage.dataset import Quality
from padacli.storage.run import ModelRecord
from padacli.training.candidates import describe_search, stored_candidates
from padacli.training.protocols import protocol_kind

_PADA = (
    "PADA was implemented from the text of its paper, "
    "'PADA: perturbation-aware differential Riemannian attention for robust motor imagery decoding'."
)


def methods(runs: Sequence[Results]) -> list[str]:
    """Paragraphs: preprocessing as in the first run; each run's training and what sets it apart; the evaluation."""
    records = _records(runs[0])
    common = records[0].settings["preprocess"]
    training = [_training(each, runs[:index], common) for index, each in enumerate(runs)]
    training += _budgets(runs)
    if any(_records(each)[0].model == "pada" for each in runs):
        training.append(_PADA)
    if any(_records(each)[0].settings["train"]["input_filter"] for each in runs):
        training.append("Each decoder's input was limited to the band that its training trials occupied.")
    qualities = list(fold_qualities(runs[0].run, records).values())
    return [_preprocessing(common, records, qualities), " ".join(training), _evaluation(runs)]


def _records(results: Results) -> list[ModelRecord]:
    return results.audit.current


def _preprocessing(settings: dict[str, Any], records: Sequence[ModelRecord], qualities: Sequence[Quality]) -> str:
    sentences = [_filtering(settings, records), *_cleaning(settings, qualities)]
    if settings["reference"]:
        sentences.append(f"The channels were re-referenced to {', '.join(settings['reference'])}.")
    if settings["shuffle_labels"]:
        sentences.append("As a control, the labels were shuffled.")
    sentences.append(_split(settings, qualities))
    cleaned = [record for record in records if record.ica_components]
    if cleaned:
        components = _span([record.ica_components for record in cleaned])
        removed = _span([record.ica_removed for record in cleaned])
        where = "" if len(cleaned) == len(records) else " where an eye signal was available"
        sentences.append(
            f"ICA with {components} components was fitted by Picard [@ablin2018] on the training trials{where}, "
            f"and {removed} eye components were removed per subject."
        )
    sentences.append("Each channel was z-scored with the mean and SD of the training trials.")
    return " ".join(sentences)


def _filtering(settings: dict[str, Any], records: Sequence[ModelRecord]) -> str:
    low, high = settings["band"]
    first = records[0]
    subjects = counted(len({record.subject for record in records}), "subject")
    passed = f"band-passed at {low:g}-{high:g} Hz" if low else f"low-passed at {high:g} Hz"
    notches = " and ".join(f"{hz:g}" for hz in settings["notch"])
    notched = f", notched at {notches} Hz" if notches else ""
    channels = _span([len(record.channels) for record in records])
    return (
        f"Recordings of {subjects} were {passed} with a fifth-order Butterworth filter run forward and backward"
        f"{notched}, resampled to {first.sfreq:g} Hz and epoched from {first.window[0]:g} to {first.window[1]:g} s "
        f"after the cue; {channels} channels were kept."
    )


def _cleaning(settings: dict[str, Any], qualities: Sequence[Quality]) -> list[str]:
    found = {fault for quality in qualities for faults in quality.faults.values() for fault in faults}
    sentences = []
    if MAINS in found:
        sentences.append("Mains hum was fitted and subtracted in each trial that showed it.")
    if settings["repair"]:
        sentences.append(
            "In each trial, channels that were dead, noisy, popping or bridged by the statistics of the training "
            "trials were imputed from the others; training trials beyond such repair were left out, and all test "
            "trials were scored."
        )
    if settings["reject"]:
        sentences.append(f"Training trials above {settings['reject']:g} peak to peak, as recorded, were rejected.")
    if settings["baseline"]:
        start, end = ("the epoch's edge" if each is None else f"{each:g} s" for each in settings["baseline"])
        sentences.append(f"The mean from {start} to {end} was subtracted as a baseline.")
    return sentences


def _split(settings: dict[str, Any], qualities: Sequence[Quality]) -> str:
    """An unnamed split is random only where the trials allow it."""
    named = _named_split(settings)
    notes = [quality.split_note for quality in qualities if quality.split_note]
    if not notes:
        return named
    if Settings(preprocess=settings).preprocess.split_kind != "random":
        return f"{named} Training trials included some that were recorded later."
    in_time = "; or ".join(dict.fromkeys(notes))
    if len(notes) < len(qualities):
        return f"{named} The exceptions were {len(notes)} of {len(qualities)} splits, in which {in_time}."
    count = settings["train_trials"]
    return f"Trials were split in time: {in_time}." + (f" Each subject gave {count} training trials." if count else "")


def _named_split(settings: dict[str, Any]) -> str:
    kind = Settings(preprocess=settings).preprocess.split_kind
    count = settings["train_trials"]
    held_out = "the remaining trials" if count else f"{100 * settings['test_share']:g} % of the trials"
    text = {
        "random": f"Trials were split at random within each class (seed {settings['seed']}), and {held_out} tested.",
        "chronological": f"Trials were split in time order, and {held_out}, the latest, tested.",
        "kfold": f"Trials were split into {settings['folds']} stratified folds, each tested in turn.",
        "each-session": "Each session was tested in turn, after training on the others.",
        "none": "All trials were trained on.",
        "session": f"The test trials came from session {', '.join(settings['test_sessions']) or 'last in order'}.",
        "run": f"The test trials came from run {', '.join(settings['test_runs']) or 'last in order'}.",
    }[kind]
    return text + (f" Each subject gave {count} training trials." if count else "")


def _training(results: Results, earlier: Sequence[Results], common: dict[str, Any]) -> str:
    """What an earlier run of the same model shares is not repeated."""
    records = _records(results)
    settings = records[0].settings
    train = settings["train"]
    model = records[0].model
    twin = next((each for each in earlier if _records(each)[0].model == model), None)
    if twin and _records(twin)[0].settings["train"] == train:
        changes = _changed_settings(settings, _records(twin)[0].settings)
        return f"{results.name} was fitted like {twin.name}" + (f", with {', '.join(changes)}." if changes else ".")
    subject = results.name if results.name == model else f"{results.name}, a run of {model}"
    subject += "" if twin else model_citation(model)
    subject += "" if results.name == model else ","
    whose, afterwards = protocol_kind(train).describe(train)
    text = f"{subject} was fitted to {whose}"
    if "epochs" in train:
        text += f" {_recipe(train, len({record.seed for record in records}))}"
    clauses = [text.rstrip(",")]
    usual = Settings().model_dump(mode="json") | {"preprocess": common}
    changes = _handling(train, records) + _changed_settings(settings, usual)
    if changes:
        clauses.append(f"with {', '.join(changes)}")
    if afterwards:
        clauses.append(afterwards)
    return f"{', '.join(clauses)}. {describe_search(train)}".rstrip()


def _budgets(runs: Sequence[Results]) -> list[str]:
    """Whether the runs were tuned alike, if any was tuned."""
    trains = {each.name: _records(each)[0].settings["train"] for each in runs}
    counts = {name: len(stored_candidates(train)) or 1 for name, train in trains.items()}
    if len(runs) < 2 or max(counts.values()) == 1:
        return []
    if len(set(counts.values())) == 1:
        return [f"Every model had the same search budget of {max(counts.values())} candidates."]
    tried = ", ".join(f"{count} for {name}" for name, count in counts.items())
    budgets = {train.get("search_budget") for train in trains.values()}
    if len(budgets) == 1 and None not in budgets:
        return [f"Every model had the same search budget of at most {budgets.pop()} candidates ({tried})."]
    return [f"The models were not tuned alike: the number of candidates was {tried}."]


def _recipe(train: dict[str, Any], seeds: int) -> str:
    details = [f"learning rate {train['learning_rate']:g}", f"batches of up to {train['batch_size']}"]
    if train["weight_decay"]:
        details.append(f"weight decay {train['weight_decay']:g}")
    if train["label_smoothing"]:
        details.append(f"label smoothing {train['label_smoothing']:g}")
    if train["anneal"]:
        restarts = f" restarted every {train['restart_period']} epochs" if train["restart_period"] else ""
        details.append(f"cosine annealing{restarts}")
    if train["recombine"]:
        details.append(f"segmentation and reconstruction from {train['recombine']} segments")
    if train["validation_share"]:
        details.append(f"the epoch chosen on {100 * train['validation_share']:g} % of the training trials")
    if train["training_noise"]:
        details.append(f"in-band noise up to level {train['training_noise']:g}")
    if seeds > 1:
        details.append(f"{seeds} seeds")
    at_most = "up to " if train["patience"] else ""
    return f"by AdamW for {at_most}{counted(train['epochs'], 'epoch')} ({', '.join(details)})"


def _handling(train: dict[str, Any], records: Sequence[ModelRecord]) -> list[str]:
    phrases = []
    if not train["input_filter"]:
        phrases.append("no input filter")
    elif train["decimate"]:
        phrases.append("a decimated input")
    if train.get("input_band"):
        phrases.append("the input limited to {:g}-{:g} Hz".format(*train["input_band"]))
    if train.get("input_window"):
        phrases.append("the input cut to {:g} to {:g} s after the cue".format(*train["input_window"]))
    if train.get("piece"):
        phrases.append(f"trials cut into pieces of {train['piece']:g} s, whose scores were averaged")
    if train["whiten"]:
        phrases.append("Euclidean alignment [@he2020] by each subject's training trials")
    if any(record.mirrored for record in records):
        phrases.append("trials mirrored left to right")
    return phrases


def _changed_settings(settings: dict[str, Any], usual: dict[str, Any]) -> list[str]:
    """Those outside `train` that differ from the usual ones. Both are by section."""
    changes = []
    for section in settings.keys() - {"train"}:
        for name, value in settings[section].items():
            if value != usual.get(section, {}).get(name):
                changes.append(f"{name} = {value}")
    return sorted(changes)


def _evaluation(runs: Sequence[Results]) -> str:
    sentences = [
        "Scores were averaged over folds and seeds within each subject.",
        "A subject was counted as above chance where guessing reaches their accuracy in at most 5 % of attempts "
        "(binomial test against the share of the commonest class; with unequal classes, a z-test of balanced "
        "accuracy).",
        "The information transfer rate [@wolpaw2002] was computed from balanced accuracy and the time from the cue "
        "to the end of the window, without pauses between trials.",
    ]
    notes = [tables.read_note(each.run.folder / tables.SCORES) or {} for each in runs]
    permutations = [note["permutations"] for note in notes if note.get("permutations")]
    if permutations:
        sentences.append(
            f"Each subject's balanced accuracy was tested by {_span(permutations)} permutations of the test trials' "
            "labels within session and fold, against fixed predictions."
        )
    noisy = next((each for each in runs if each.noise), None)
    if noisy:
        note = tables.read_note(noisy.run.folder / tables.NOISE) or {}
        kinds = ", ".join(dict.fromkeys(kind for kind, _ in noisy.noise))
        repeats = _span([call["repeats"] for call in note["noise"].values()])
        sentences.append(
            f"Test trials were degraded by {kinds} noise (draws per level: {repeats}), alike for all runs."
        )
    if len(runs) > 1 and len({record.subject for record in _records(runs[0])}) > 1:
        sentences.append(
            "Runs were compared over subjects by two-sided Wilcoxon signed-rank tests [@wilcoxon1945], with Holm's "
            "correction [@holm1979] within each task and experiment; differences are given with 95 % t intervals and "
            "rank-biserial correlations."
        )
    return " ".join(sentences)


def _span(values: Sequence[int]) -> str:
    return f"{min(values)} to {max(values)}" if min(values) != max(values) else str(values[0])
