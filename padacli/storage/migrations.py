"""Reading files of format 1 as today's. They are never rewritten for it.

What format 1 left implicit is spelt out here as version 0.1.0 had it, whatever today's defaults are.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from padacli.steps.step import PREPROCESSING, Arrays, StoredSteps

# By section, the settings that have come since, each with the value that does what 0.1.0 did.
_LATER_SETTINGS: dict[str, dict[str, Any]] = {
    "preprocess": {
        "recorded_sfreq": None,
        "recorded_tmin": None,
        "channel_names": [],
        "data_variable": None,
        "label_variable": None,
        "onset_variable": None,
        "onset_unit": None,
        "axes": [],
        "class_from": None,
        "trial_every": None,
        "stream": None,
        "marker_channel": [],
        "trigger_mask": None,
        "most_lost": 1.0,
        "accept_terms": False,
        "repair": False,
        "remove_mains": False,
        "extrapolate": False,
        "baseline": None,
        "reject": None,
        "most_train_trials": None,
    },
    "train": {"adapt": False, "class_weights": False, "input_band": None, "input_window": None, "piece": 0.0},
}

_NONE = np.empty(0)


def dataset_about(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """The attributes of a dataset's root."""
    if version > 1:
        return stored
    return stored | {"settings": _LATER_SETTINGS["preprocess"] | stored["settings"], "code": "", "shard": None}


def model_record(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """The record of a subject's model, or of a pretrained one."""
    if version > 1:
        return stored
    record = stored | {"settings": _settings(stored["settings"]), "code": ""}
    if "saw" in record:
        record["target_data_used"] = record.pop("saw")
        record["pretrained_key"] = record.pop("base_key")
        record |= {"dataset_state": None, "cohort": None}
    return record


def model_steps(about: Mapping[str, Any], arrays: dict[str, Arrays]) -> StoredSteps:
    """The steps of a model file, from its metadata and its arrays."""
    if about["format_version"] > 1:
        return StoredSteps(about["steps"], arrays)
    record = model_record(about["record"], about["format_version"])
    steps = StoredSteps([], dict(arrays))
    is_shared = PREPROCESSING not in arrays
    if not is_shared:
        fitted = preprocessing_steps(record, record["settings"]["preprocess"], arrays[PREPROCESSING])
        steps.settings.extend(fitted.settings)
        steps.arrays.update(fitted.arrays)
    if is_shared or "adapter" in arrays:
        steps.settings.append({"step": "channel_map", "channels": record["input_channels"]})
        scaling = steps.arrays.pop("scaling", {})
        steps.arrays["adapter"] = dict.fromkeys(("mean", "std", "matrix", "offset"), _NONE) | scaling
        steps.arrays["adapter"] |= arrays.get("adapter", {})
    _add_model_steps(steps, record)
    return steps


def preprocessing_steps(fold: Mapping[str, Any], settings: Mapping[str, Any], arrays: Arrays) -> StoredSteps:
    """From a fold's channels, classes and window, the dataset's settings and the fold's four arrays."""
    # The z-score's SD stands in for that of the recorded channels, which was not kept.
    sd = dict(zip(fold["channels"], arrays["std"], strict=True))
    usual_sd = np.array([sd.get(name, np.median(arrays["std"])) for name in fold["recorded_channels"]])
    steps = [
        {
            "step": "epoching",
            "channels": fold["recorded_channels"],
            "also_read": [],
            "classes": fold["classes"],
            "window": list(fold["window"]),
            "cues": [],
            **dict.fromkeys(("patch", "extrapolate", "remove_mains"), False),
            **{name: settings[name] for name in ("band", "notch", "sfreq", "drop_marked")},
        },
        {"step": "flat_channels"},
        {"step": "reference", "channels": fold["channels"], "reference": settings["reference"]},
        {
            "step": "ica",
            "eyes": [],
            "most_components": settings["ica_components"] if settings["ica"] else 0,
            "threshold": settings["ica_threshold"],
            "most_removed": settings["ica_most_removed"],
            "chosen": None,
            "seed": settings["seed"],
        },
        {"step": "z_score"},
    ]
    return StoredSteps(steps, {PREPROCESSING: arrays | {"usual_sd": usual_sd}})


def _settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    settings = {section: _LATER_SETTINGS.get(section, {}) | values for section, values in stored.items()}
    if "train" in settings and settings["train"]["protocol"] in ("pooled", "cohort"):
        settings["train"]["sites"] = []
    if "pada_plus" in settings and settings["train"]["protocol"] in ("pooled", "cohort"):
        settings["pada_plus"]["envelopes"] = False
    return settings


def _add_model_steps(steps: StoredSteps, record: Mapping[str, Any]) -> None:
    settings = {section: values for section, values in record["settings"].items() if section != "preprocess"}
    train = settings["train"]
    band = record["input_band"]
    length = record["n_samples"]
    if train["input_filter"] and train["decimate"]:
        length = min(length, round(length * max(2.8 * band[1], 64.0) / record["sfreq"]))
    filtering = {"enabled": train["input_filter"], "decimate": train["decimate"], "band": band, "length": length}
    steps.settings.append({"step": "input_filter", **filtering})

    personal = steps.arrays["personal"] = dict(steps.arrays.get("personal", {}))
    if train["whiten"]:
        steps.settings.append({"step": "alignment"})
        personal.setdefault("covariance", _NONE)
    shape = {
        "n_channels": len(record["input_channels"]),
        "n_samples": length,
        "n_classes": len(record["classes"]),
        "sfreq": record["sfreq"] * length / record["n_samples"],
        "band": band,
        "classes": list(record["classes"]),
    }
    calibrated = "weight" in personal
    steps.settings.append(
        {"step": "classifier", "settings": settings, "code": "", "shape": shape, "gives_features": calibrated}
    )
    if calibrated:
        outputs = list(range(len(record["classes"])))
        calibration = {"prior_variance": train["calibration"], "outputs": outputs, "block_shares": []}
        steps.settings.append({"step": "calibration", **calibration})
        personal |= {"examples": _NONE, "labels": _NONE}
    if "tilts" in personal:
        steps.settings.append({"step": "bias_correction"})
        personal["shifts"] = personal.pop("tilts")
