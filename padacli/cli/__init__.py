"""The `pada` command. Each subcommand imports its library when it runs, so that `--help` stays quick."""

import _thread
import gc
import io
import logging
import sys
import threading
from typing import Annotated

import typer

from padacli import __version__
from padacli.cli import (
    demo,
    evaluate,
    explain,
    inspect,
    live,
    models,
    noise_test,
    predict,
    preprocess,
    quality,
    replay,
    report,
    run,
    stats,
    template,
    train,
)
from padacli.errors import PadaError, describe

_INTERRUPTED = 130
_ALLOCATIONS_PER_COLLECTION = 50_000  # Python's 700 makes it search the libraries over and over while they load

app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    inspect.inspect,
    template.template,
    preprocess.preprocess,
    quality.quality,
    train.train,
    evaluate.evaluate,
    explain.explain,
    noise_test.noise_test,
    stats.stats,
    report.report,
    predict.predict,
    live.live,
    replay.replay,
    run.run,
    models.models,
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """From raw motor-imagery EEG to publishable results.

    \b
    pada preprocess raw/ out.h5
    pada train out.h5
    pada train out.h5 --model ts-lr
    pada evaluate
    pada noise-test --levels 0,0.2,0.5
    pada stats
    """
    if version or context.invoked_subcommand is None:
        print(f"pada {__version__}" if version else context.get_help())
        raise typer.Exit


def call(arguments: list[str] | None = None) -> int:
    """One call of the command; returns its exit status.

    Without `arguments` the parser takes the process's own, and on Windows expands their wildcards.
    """
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logger = logging.getLogger("padacli")
    logger.handlers = [handler]
    logger.propagate = False
    try:
        status = app(arguments, prog_name="pada", standalone_mode=False) or 0
        if status != _INTERRUPTED:
            return status
        message = "interrupted; finished work is kept, so repeat the command to resume"
    except typer.TyperException as error:  # the parser's own
        message = f"{getattr(error, 'format_message', error.__str__)()} See `pada {_command(arguments)}--help`."
        status = 2
    except Exception as error:
        message = describe(error)
        status = error.exit_status if isinstance(error, PadaError) else 1
    print(f"error: {message}", file=sys.stderr)
    return status


def main() -> None:
    """The process's entry point."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would give a redirected output its local code page, and pada's own readers take UTF-8.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    sys.unraisablehook = _keep_interrupts
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    status = call()
    gc.freeze()  # or Python would search all modules for cycles on its way out
    sys.exit(status)


def _keep_interrupts(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and h5py runs many; send it again."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(lost)


def _command(arguments: list[str] | None) -> str:
    arguments = sys.argv[1:] if arguments is None else arguments
    names = {command.callback.__name__.replace("_", "-") for command in app.registered_commands if command.callback}
    return f"{arguments[0]} " if arguments and arguments[0] in names else ""
