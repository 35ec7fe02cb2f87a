"""A trained model for samples that come in chunks."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from padacli.live.choice import choose_model
from padacli.live.stream_decoder import DEFAULT_STEP, StreamDecoder


def stream_decoder(
    run: str | PathLike[str],
    sfreq: float,
    ch_names: Sequence[str],
    step: float = DEFAULT_STEP,
    subject: str | None = None,
    task: str | None = None,
    classes: Sequence[str] | None = None,
) -> StreamDecoder:
    """The decoder of `pada live`, for chunks of (channels, samples) at `sfreq` Hz. It decides every `step` seconds.

    run: a folder from `pada train`, or "imagery" with the `classes` to tell apart (by default the two hands).
    subject, task: needed only where the run has several.
    """
    events: dict[str, tuple[str, ...]] | None = {name: (name,) for name in classes} if classes else None
    chosen = choose_model(Path(run), None if subject is None else str(subject), task, events)
    stream = StreamDecoder(chosen.decoder_for(ch_names, ["eeg"] * len(ch_names)), float(sfreq), ch_names, step)
    stream.warm_up()
    return stream
