import logging
from collections import defaultdict
from typing import Annotated

import typer

from padacli.cli.options import Assignments, Pipeline, Threads, parse_names, study_files
from padacli.cli.output import print_table
from padacli.errors import PadaError, UsageError, listing

logger = logging.getLogger(__name__)


def models(
    names: Annotated[str, typer.Option("--model", metavar="pada,matt", show_default=False, help="Unset: all.")] = "",
    channels: Annotated[int, typer.Option(min=1, max=1024, metavar="N", help="Of a trial.")] = 22,
    samples: Annotated[int, typer.Option(min=8, max=100_000, metavar="N", help="Of a trial.")] = 900,
    classes: Annotated[int, typer.Option(min=2, max=100, metavar="N", help="Of the task.")] = 4,
    sfreq: Annotated[float, typer.Option(min=20, metavar="HZ", help="Of a trial.")] = 250,
    pipeline: Pipeline = None,
    assignments: Assignments = None,
    threads: Threads = 1,
) -> None:
    """List the decoders, with their size, arithmetic, latency and memory on this machine.

    \b
    pada models
    pada models --model pada,eegnet --channels 60 --samples 750 --classes 2
    """
    from padacli.jobs.batch import limited_threads
    from padacli.models.network import InputShape
    from padacli.models.registry import model_names
    from padacli.settings.resolving import resolve_settings
    from padacli.training.costs import TRIALS, measure

    shape = InputShape(channels, samples, classes, sfreq, (0.5, min(45, 0.45 * sfreq)))
    rows = []
    absent = defaultdict(list)
    for name in parse_names(names) or model_names():
        settings = resolve_settings(study_files(pipeline), assignments or (), "train", {"model": name})
        name = settings.train.label
        try:
            with limited_threads(threads):
                costs = measure(shape, settings)
        except UsageError:
            raise
        except PadaError as error:
            absent[str(error)].append(name)
            rows.append((name, *"-----"))
            continue
        macs = "-" if costs.macs is None else f"{costs.macs / 1e6:.2f}"
        memory = (f"{each / 2**20:.1f}" for each in (costs.predicting_bytes, costs.training_bytes))
        rows.append((name, f"{costs.parameters:,}", macs, f"{1000 * costs.seconds:.2f}", *memory))
    print(
        f"One trial of {channels} channels × {samples} samples, {classes} classes; "
        f"training memory is for {TRIALS} trials."
    )
    print_table(("model", "parameters", "million MACs", "latency ms", "peak MiB", "training peak MiB"), rows)
    for message, own in absent.items():
        logger.warning(f"{listing(own)}: {message}")
