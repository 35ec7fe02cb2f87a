"""Sizes past which input is refused before it is loaded. `docs/own-data.md` lists them."""

from padacli.errors import PadaError

FILE_BYTES = 8 * 2**30
NEUROSCAN_BYTES = 2 * 10**9  # its event positions are signed 32-bit byte counts
CHANNELS = 1024
VALUES = 2**31  # channels × samples of one recording, or of one subject's trials: 8 GiB as float32
TRIALS = 50_000  # per subject
STUDY_FILE_BYTES = 2**18
TABLE_BYTES = 2**26


def check_limit(where: object, amount: int, limit: int, unit: str) -> None:
    """Refuse an amount past its limit, naming both."""
    if amount > limit:
        raise PadaError(f"{where}: {amount:,} {unit} is past the limit of {limit:,}")
