"""EEGLAB's .set, continuous or cut, with its samples inside or in a .fdt file."""

from pathlib import Path

import mne

from padacli.recordings.from_mne import from_epochs, from_raw
from padacli.recordings.reader import Reader
from padacli.settings.reading import ReadingSettings
from padacli.signals.recording import Recording


def _read(path: Path, settings: ReadingSettings) -> Recording:
    try:
        raw = mne.io.read_raw_eeglab(path)
    except TypeError as error:
        if "read_epochs_eeglab" not in str(error):
            raise
        return from_epochs(mne.read_epochs_eeglab(path))
    return from_raw(raw)


READER = Reader(
    "EEGLAB",
    (".set",),
    _read,
    companions=lambda path: [path.with_suffix(".fdt")],
    main_suffix={".fdt": ".set"},
    needs_lower_case=True,
    optional_package="pymatreader",
)
