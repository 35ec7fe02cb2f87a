"""The shipped decoder on a person whom it has no labelled trials of."""

from collections.abc import Sequence

import numpy as np

from padacli.decoder import Decoder
from padacli.errors import PadaError, concerning, listing
from padacli.evaluation.trained import OpenModel
from padacli.recordings.survey import Header, read_headers, recognise_labelling
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.channels import channel_roles, standard_name
from padacli.signals.recording import Classes, Source
from padacli.signals.trials import Trials
from padacli.steps.epoching import Epoching
from padacli.storage import shipped
from padacli.storage.run import read_pretrained_record
from padacli.training.any_cap import shipped_model

_SFREQ = 128.0
_HANDS: Classes = {"left_hand": (), "right_hand": ()}


def shipped_decoder(
    names: Sequence[str], types: Sequence[str], classes: Classes | None = None, span: Sequence[float] | None = None
) -> Decoder:
    """`imagery` from a recording on, for these channels and classes; by default left against right hand.

    `span` is what trials that are already cut hold, in seconds from the cue.
    """
    model = shipped_model()
    classes = classes or _HANDS
    roles = channel_roles(names, types)
    scalp = list(dict.fromkeys(standard_name(name) for name, role in zip(names, roles, strict=True) if role == "scalp"))
    if not scalp:
        raise PadaError(f"no scalp channel among {listing(names)}")
    start, stop = span or model.window
    epoching = Epoching(
        channels=scalp,
        also_read=[],
        classes={name: list(markers) for name, markers in classes.items()},
        band=list(model.band),
        notch=[],
        sfreq=_SFREQ,
        window=[max(start, model.window[0]), min(stop, model.window[1])],
        drop_marked=[],
        remove_mains=False,
    )
    layout = Trials(np.empty((0, len(scalp), 0)), scalp, _SFREQ, model.band, classes=list(classes))
    return Decoder([epoching, *model.uncalibrated(layout).steps])


def uncalibrated_models(
    subject: str, sources: Sequence[Source], layout: PreprocessSettings, has_cues: bool
) -> list[OpenModel]:
    """One for each task that the subject's recordings hold, on the cap of its first recording."""
    headers = [header for source in sources for header in read_headers(layout, source)]
    key = read_pretrained_record(shipped.path()).key
    models = []
    for task, (header, classes) in _tasks(headers, layout, has_cues).items():
        recording = header.recording
        with concerning(header.origin.label):
            decoder = shipped_decoder(recording.names, recording.types, classes, recording.trial_span)
        columns = {"model": shipped.NAME, "subject": subject, "task": task, "fold": 0, "seed": 0}
        models.append(OpenModel(decoder, list(classes), columns, key))
    return models


def _tasks(headers: list[Header], layout: PreprocessSettings, has_cues: bool) -> dict[str, tuple[Header, Classes]]:
    try:
        labelling = recognise_labelling(headers[0].origin.label, headers, layout)
    except PadaError:
        if not has_cues:
            raise
        return {"-".join(_HANDS): (headers[0], _HANDS)}
    tasks: dict[str, tuple[Header, Classes]] = {}
    for header in headers:
        for task, classes in labelling.tasks(header.origin, header.classes).items():
            tasks.setdefault(task, (header, classes))
    return tasks
