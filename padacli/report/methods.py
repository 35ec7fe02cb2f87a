"""A methods paragraph, from the settings stored with the models."""

from collections.abc import Sequence
from typing import Any

from padacli.errors import counted
from padacli.report.results import Results
from padacli.settings import Settings
from padacli.storage import tables
from padacli.storage.run import ModelRecord
from padacli.training.protocols import protocol_kind


def methods(runs: Sequence[Results]) -> list[str]:
    """Preprocessing as in the first run, then each run's training and whatever else sets it apart."""
    everyone = [record for records in runs[0].records.values() for record in records]
    base = everyone[0].settings["preprocess"]
    paragraphs = [_preprocessing(base, everyone), " ".join(_training(each, base) for each in runs)]
    filtered = any(own[0].settings["train"]["input_filter"] for each in runs for own in each.records.values())
    closing = ["Each decoder's input was limited to the band that its training trials occupied."] * filtered
    closing.append("Accuracy was averaged over folds and seeds within each subject.")
    if (note := tables.read_note(runs[0].run.folder / tables.NOISE)) and runs[0].noise:
        kinds = dict.fromkeys(kind for kind, _ in runs[0].noise)
        repeats = _span([call["repeats"] for call in note["noise"].values()])
        closing.append(
            f"Test trials were degraded by {', '.join(kinds)} noise, "
            f"{repeats} times per level and alike for every model."
        )
    if len(runs) > 1:
        closing.append(
            "Models were compared over subjects by two-sided Wilcoxon signed-rank tests with Holm's correction within "
            "each task; differences are given with 95 % t intervals and rank-biserial correlations."
        )
    return [*paragraphs, " ".join(closing)]


def _preprocessing(settings: dict[str, Any], records: Sequence[ModelRecord]) -> str:
    (low, high), first = settings["band"], records[0]
    passed = f"band-passed at {low:g}-{high:g} Hz" if low else f"low-passed at {high:g} Hz"
    notch = f", notched at {' and '.join(f'{hz:g}' for hz in settings['notch'])} Hz" if settings["notch"] else ""
    sentences = [
        f"Recordings of {counted(len({record.subject for record in records}), 'subject')} were {passed} "
        "with a fifth-order "
        f"Butterworth filter run forward and backward{notch}, brought to {first.sfreq:g} Hz and cut from "
        f"{first.window[0]:g} to {first.window[1]:g} s after the cue; "
        f"{_span([len(r.channels) for r in records])} channels were kept.",
        f"They were re-referenced to {', '.join(settings['reference'])}." if settings["reference"] else "",
        "As a control, the labels were shuffled." if settings["shuffle_labels"] else "",
        _split(settings),
    ]
    if cleaned := [record for record in records if record.ica_components]:
        sentences.append(
            f"ICA (Picard, {_span([record.ica_components for record in cleaned])} components) "
            f"was fitted on the training trials"
            f"{'' if len(cleaned) == len(records) else ' where an eye signal was available'}, and "
            f"{_span([record.ica_removed for record in cleaned])} eye components were removed per subject."
        )
    sentences.append("Each channel was z-scored with the mean and deviation of the training trials.")
    return " ".join(filter(None, sentences))


def _split(settings: dict[str, Any]) -> str:
    kind, count = Settings(preprocess=settings).preprocess.split_kind, settings["train_trials"]
    held_out = "the remaining trials" if count else f"{100 * settings['test_share']:g} % of the trials"
    text = {
        "random": f"Trials were split at random within each class (seed {settings['seed']}), and {held_out} tested.",
        "chronological": f"Trials were split in time order, and {held_out}, the latest, tested.",
        "kfold": f"Trials were split into {settings['folds']} stratified folds, each tested in turn.",
        "session": f"The test trials came from session {', '.join(settings['test_sessions']) or 'last in order'}.",
        "run": f"The test trials came from run {', '.join(settings['test_runs']) or 'last in order'}.",
    }[kind]
    return text + (f" Each subject gave {count} training trials." if count else "")


def _training(results: Results, base: dict[str, Any]) -> str:
    records = [record for each in results.records.values() for record in each]
    settings, seeds = records[0].settings, len({record.seed for record in records})
    train, model = settings["train"], records[0].model
    whose, afterwards = protocol_kind(train).describe(train)
    text = f"{results.name}{'' if results.name == model else f' ({model})'} was fitted to {whose}"
    if "epochs" in train:
        extras = {
            f"weight decay {train['weight_decay']:g}": train["weight_decay"],
            f"label smoothing {train['label_smoothing']:g}": train["label_smoothing"],
            "cosine annealing"
            + (f" restarted every {train['restart_period']} epochs" if train["restart_period"] else ""): train[
                "anneal"
            ],
            f"recombination of {train['recombine']} segments": train["recombine"],
            f"the epoch chosen on {100 * train['validation_share']:g} % of the training trials": train[
                "validation_share"
            ],
            f"in-band noise up to level {train['training_noise']:g}": train["training_noise"],
            f"{seeds} seeds": seeds > 1,
        }
        details = [
            f"learning rate {train['learning_rate']:g}",
            f"batches of up to {train['batch_size']}",
            *(k for k in extras if extras[k]),
        ]
        length = counted(train["epochs"], "epoch")
        text += f" by AdamW for {'up to ' if train['patience'] else ''}{length} ({', '.join(details)})"
    usual = Settings().model_dump(mode="json") | {"preprocess": base}
    changes = [
        f"{name} = {value}"
        for section in settings.keys() - {"train"}
        for name, value in settings[section].items()
        if value != usual[section][name]
    ]
    handling = {
        "no input filter": not train["input_filter"],
        "a decimated input": train["input_filter"] and train["decimate"],
        "whitening by each subject's mean training covariance": train["whiten"],
        "trials mirrored left to right": any(record.mirrored for record in records),
    }
    changes = [name for name in handling if handling[name]] + sorted(changes)
    return ", ".join(filter(None, [text.rstrip(","), f"with {', '.join(changes)}" * bool(changes), afterwards])) + "."


def _span(values: Sequence[int]) -> str:
    return f"{min(values)} to {max(values)}" if min(values) != max(values) else str(values[0])
