"""`predict --step`: recordings through the decoder of a stream."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from padacli.epoching.cues import run_prefix
from padacli.errors import PadaError, concerning
from padacli.evaluation.prediction import bad_channels_of, cohort_to_predict, mark_bad, sole_owner
from padacli.live.choice import ChosenModel, choose_model
from padacli.live.playback import blocks_of
from padacli.live.rows import RowWriter, writing_rows
from padacli.live.stream_decoder import Decision, StreamDecoder, check_step
from padacli.recordings.markers import describe_counts
from padacli.settings.preprocess import PreprocessSettings
from padacli.signals.recording import Recording, Source
from padacli.signals.trials import Faults
from padacli.storage import shipped
from padacli.storage.files import fingerprint
from padacli.storage.run import find_run
from padacli.storage.tables import read_note


@dataclass
class Slid:
    n_rows: int = 0
    withheld: Counter[str] = field(default_factory=Counter)  # steps, by reason
    faults: list[Faults] = field(default_factory=list)  # of each window that had any


def predict_steps(
    run: Path,
    raw: str,
    layout: PreprocessSettings,
    subject: str | None,
    task: str | None,
    step: float,
    out: Path,
    overwrite: bool,
) -> Slid:
    """Write a row per step of each recording. An adaptive model starts every recording as it was trained."""
    check_step(step)
    cohort = cohort_to_predict(raw, layout, subject)
    is_shipped = shipped.is_shipped(run)
    if not (is_shipped or subject):
        subject = sole_owner(find_run(run), cohort)
    events = layout.events if is_shipped else None
    models = {name: choose_model(run, subject or name, task, events) for name in cohort}
    about = {
        "inputs": [source.digest() for sources in cohort.values() for source in sources],
        "models": fingerprint([(model.key, list(model.classes)) for model in models.values()]),
        "step": step,
    }
    if out.exists() and not overwrite and not about.items() <= (read_note(out) or {}).items():
        raise PadaError(f"{out} exists and holds something else; choose another --out or pass --overwrite")
    slid = Slid()
    classes = dict.fromkeys(name for model in models.values() for name in model.classes)
    with writing_rows(out, list(classes), about) as rows:
        for name, sources in cohort.items():
            _write_subject(f"{name}/" if len(cohort) > 1 else "", sources, layout, models[name], step, rows, slid)
        if not rows.count:
            cause = describe_counts(slid.withheld) or "it is shorter than the model's window, or than the step"
            raise PadaError(f"{raw}: no step gave a decision: {cause}")
    slid.n_rows = rows.count
    return slid


def _decisions_of(stream: StreamDecoder, recording: Recording) -> Iterator[Decision]:
    for block in blocks_of(recording):
        if block.follows_break:
            stream.skip()
        yield from stream.push(block.samples)


def _write_subject(
    prefix: str,
    sources: list[Source],
    layout: PreprocessSettings,
    model: ChosenModel,
    step: float,
    rows: RowWriter,
    slid: Slid,
) -> None:
    runs: Counter[tuple[str, str]] = Counter()
    for source in sources:
        for origin, recording in source.open(layout):
            name = prefix + (f"task-{origin.task}/" if origin.task else "") + run_prefix(origin, runs)
            with concerning(origin.label):
                mark_bad(recording, bad_channels_of(layout, [origin.subject, model.subject]))
                decoder = model.decoder_for(recording.names, recording.types)
                stream = StreamDecoder(decoder, recording.sfreq, recording.names, step)
                for decision in _decisions_of(stream, recording):
                    rows.write(name, decision, stream.classes)
                    slid.faults += [decision.faults] if decision.faults else []
            slid.withheld += stream.withheld
