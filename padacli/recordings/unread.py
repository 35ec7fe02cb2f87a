"""Formats that pada does not read, and how to get a readable file out of each."""

from pathlib import Path

_WITH_MNE = "convert it in Python: mne.io.{}(path).save('NAME_raw.fif')"
_ADVICE = {
    ".ov": "OpenViBE's own format; convert it with openvibe-convert NAME.ov NAME.csv, or record GDF or EDF",
    ".easy": "Neuroelectrics' text format; have NIC save EDF+ as well",
    ".nedf": "Neuroelectrics' format; " + _WITH_MNE.format("read_raw_nedf"),
    ".mff": "EGI's format; " + _WITH_MNE.format("read_raw_egi"),
    ".raw": "perhaps EGI's simple binary format; " + _WITH_MNE.format("read_raw_egi"),
    ".21e": "part of a Nihon Kohden recording; from its .eeg file, " + _WITH_MNE.format("read_raw_nihon"),
    ".nxe": "eXimia's format; " + _WITH_MNE.format("read_raw_eximia"),
    ".lay": "Persyst's format; " + _WITH_MNE.format("read_raw_persyst"),
    ".trc": "Micromed's format; export it as EDF+ from the recording software",
    ".e": "Nicolet's format; export it as EDF+ from the recording software",
    ".poly5": "TMSi's format; export it as EDF+ from the recording software",
    ".hdf5": "perhaps g.Recorder's format; load it in MATLAB and save the samples and triggers as .mat",
    ".muse": "Muse's own format; convert it to CSV with a column per channel",
    ".xdfz": "compressed XDF; unpack it with gzip and name it .xdf",
    ".xlsx": "a workbook; save the sheet as CSV UTF-8",
    ".xls": "a workbook; save the sheet as CSV UTF-8",
    ".pkl": "a pickle, which is never loaded; save its arrays with numpy.savez",
    ".zip": "an archive; unpack it",
    ".gz": "compressed; unpack it",
}


def export_advice(path: Path) -> str | None:
    """What a file of an unread kind is and how to convert it, if its suffix tells."""
    return _ADVICE.get(path.suffix.lower())
